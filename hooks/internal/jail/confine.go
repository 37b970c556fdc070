// Package jail confines the helpers that handle a container's bytes: its gates, its relay and the view of its root.
package jail

import (
	"errors"
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/node/confine"
	"os"
	"os/exec"
	"syscall"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"golang.org/x/sys/unix"
)

const (
	nobody = 65534
	// Each of a gate's connections has two sockets, and a pipe for each direction that is busy. A look-up has two.
	maxOpenFiles = 8192
)

var networkCalls = []string{
	"pipe2", "splice", "ppoll", "accept4", "connect", "shutdown",
	"getsockname", "getpeername", "getsockopt", "setsockopt", "sendto", "recvfrom",
}

// Prepare makes a command that runs the monitor's own program fit to call [Enter].
// Its heap keeps to half of its limit on memory if it can, since the buffers of sockets and pipes count too.
func Prepare(cmd *exec.Cmd, memory int64) error {
	cmd.Args[0] = layout.MonitorProgram
	cmd.Dir = "/"
	cmd.Stderr = os.Stderr
	cmd.Env = []string{"GOMAXPROCS=1", fmt.Sprint("GOMEMLIMIT=", memory/2)}
	const namespaces = unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS
	cmd.SysProcAttr = &unix.SysProcAttr{Cloneflags: namespaces, Setsid: true}
	return os.MkdirAll(layout.EmptyDir, 0o500)
}

// Enter leaves the process with an empty root, no capability and few calls.
// The monitor has given it namespaces and a cgroup.
func Enter(withNetwork bool) error {
	if err := errors.Join(limitOpenFiles(), confine.Become(nobody)); err != nil {
		return err
	}
	allowed := confine.Allow()
	if withNetwork {
		allowed = confine.Allow(networkCalls...)
		allowed.NamesWithCondtions = append(allowed.NamesWithCondtions,
			confine.When("socket", seccomp.Equal, unix.AF_INET), confine.When("socket", seccomp.Equal, unix.AF_INET6))
	}
	return confine.LoadFilter(allowed)
}

func limitOpenFiles() error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	most := min(limit.Max, maxOpenFiles)
	return syscall.Setrlimit(unix.RLIMIT_NOFILE, &syscall.Rlimit{Cur: most, Max: most})
}
