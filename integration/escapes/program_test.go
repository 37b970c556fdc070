package escapes

import (
	"errors"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// isWritable asks, and opens nothing for writing. Unlike an open, it does not depend on whether the program is running.
func isWritable(t *testing.T, program string) bool {
	file := check.Must(os.Open(program))(t)
	defer file.Close()
	if seals, err := unix.FcntlInt(file.Fd(), unix.F_GET_SEALS, 0); err == nil && seals&unix.F_SEAL_WRITE != 0 {
		return false
	}
	return !errors.Is(unix.Access(program, unix.W_OK), unix.EROFS)
}

// checkSealed looks at the program of a process that is ours. A read-only mount of the real file would not do: it can be remounted.
func checkSealed(t *testing.T, process string) {
	t.Helper()
	inside, onHost := check.Must(os.Stat(process+"/exe"))(t), check.Must(os.Stat(rig.Hardened))(t)
	check.Equal(t, "size", inside.Size(), onHost.Size())
	check.Equal(t, "is the host's file", os.SameFile(inside, onHost), false)
	check.Equal(t, "is writable", isWritable(t, process+"/exe"), false)
}

func TestOurProgramIsSealedInAContainer(t *testing.T) {
	check.Equal(t, "an ordinary process's is writable", isWritable(t, "/proc/self/exe"), true)
	underEachLaunch(t, "true", func(t *testing.T, c *container) { checkSealed(t, c.create()) })

	t.Run("exec", func(t *testing.T) {
		// An exec's init is gone too soon to be seen. Its program, run again, waits for a reader of its log.
		c, pidFile := hardened(t, idle), filepath.Join(t.TempDir(), "pid")
		check.NoError(t, unix.Mkfifo(c.file("log"), 0o600))
		check.OK(t, c.start().command("exec", "--detach", "--pid-file", pidFile, c.id, "/proc/self/exe", "--log", "/log", "list"))
		checkSealed(t, "/proc/"+string(check.Must(os.ReadFile(pidFile))(t)))
	})
}
