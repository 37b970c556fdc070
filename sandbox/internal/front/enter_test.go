package front

import (
	"errors"
	"fmt"
	"hardened/internal/layout"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

const roleVariable = "FRONT_TEST_ROLE"

// TestMain has a copy of this program try some calls, as a front or as root, and say which have worked.
func TestMain(m *testing.M) {
	role := os.Getenv(roleVariable)
	if role == "" {
		os.Exit(m.Run())
	}
	err := errors.Join(unix.Mount("tmpfs", "/run", "tmpfs", 0, ""), os.MkdirAll(layout.EmptyDir, 0o555))
	if err == nil && role == "front" {
		err = giveUpRoot()
	}
	makeThreads()
	pair, pairErr := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	fmt.Print(errors.Join(err, pairErr, unix.Sendmsg(pair[0], []byte{0}, nil, nil, 0)))
	_, openErr := unix.Open("/", unix.O_PATH, 0)
	_, socketErr := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	for _, err := range []error{
		openErr, socketErr, unix.Sendmsg(pair[0], []byte{0}, nil, nil, unix.MSG_FASTOPEN),
		unix.Prctl(unix.PR_SET_PDEATHSIG, 0, 0, 0, 0), unix.Unshare(unix.CLONE_FS),
	} {
		fmt.Print(" ", err == nil)
	}
}

// makeThreads needs more than the program has.
func makeThreads() {
	var started sync.WaitGroup
	for range 32 {
		started.Add(1)
		go func() {
			runtime.LockOSThread()
			started.Done()
			select {}
		}()
	}
	started.Wait()
}

func TestAFrontMakesThreadsAndCallsButLittleElse(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give up root")
	}
	for role, want := range map[string]string{
		"root": "<nil> true true true true true", "front": "<nil> false false false false false",
	} {
		cmd := exec.Command("/proc/self/exe")
		cmd.Env = []string{roleVariable + "=" + role}
		cmd.SysProcAttr = &unix.SysProcAttr{Unshareflags: unix.CLONE_NEWNS}
		if got, err := cmd.CombinedOutput(); string(got) != want || err != nil {
			t.Errorf("as %s: got %s and the error %v", role, got, err)
		}
	}
}
