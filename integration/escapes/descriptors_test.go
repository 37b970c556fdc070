package escapes

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

const (
	idle = "exec sleep 600"
	// The shell lists its own from a child, so that the listing's is not among them.
	listDescriptors = "ls /proc/$$/fd; true"
	stdioAlone      = "0\n1\n2"
)

// runLeakily gives a command a folder as descriptor 3 and 4, as a careless engine might.
func runLeakily(t *testing.T, program string, args ...string) rig.Result {
	folder := check.Must(os.Open(t.TempDir()))(t)
	defer folder.Close()
	cmd := exec.Command(program, args...)
	cmd.ExtraFiles = []*os.File{folder, folder}
	return rig.RunCmd(cmd)
}

func TestNoDescriptorReachesAWorkload(t *testing.T) {
	c := control(t, listDescriptors)
	check.Prints(t, runLeakily(t, c.runtime, "run", "--preserve-fds", "1", "-b", check.Must(rig.WriteBundle(c.Spec))(t), c.id), stdioAlone+"\n3")

	underEachLaunch(t, listDescriptors, func(t *testing.T, c *container) {
		check.Prints(t, runLeakily(t, c.runtime, slices.Concat(c.flags, []string{"run", "-b", check.Must(rig.WriteBundle(c.Spec))(t), c.id})...), stdioAlone)
	})
	underEachLaunch(t, idle, func(t *testing.T, c *container) {
		check.Prints(t, runLeakily(t, c.runtime, "exec", c.start().id, "sh", "-c", listDescriptors), stdioAlone)
	})
}

// openFolders lists the folders that a process has open, but for those of a procfs that is not the host's.
// libcontainer mounts one for itself, which shows only the container's processes.
func openFolders(t *testing.T, process string) (folders []string) {
	var hostsProc unix.Stat_t
	check.NoError(t, unix.Stat("/proc", &hostsProc))
	descriptors := check.Must(filepath.Glob(process + "/fd/*"))(t)
	check.Equal(t, "has stdio", len(descriptors) >= 3, true)
	for _, descriptor := range descriptors {
		var (
			info       unix.Stat_t
			filesystem unix.Statfs_t
		)
		if unix.Stat(descriptor, &info) != nil || info.Mode&unix.S_IFMT != unix.S_IFDIR {
			continue
		}
		if check.NoError(t, unix.Statfs(descriptor, &filesystem)); filesystem.Type != unix.PROC_SUPER_MAGIC || info.Dev == hostsProc.Dev {
			folders = append(folders, check.Must(os.Readlink(descriptor))(t))
		}
	}
	return folders
}

func TestAWaitingInitHoldsNoFolderOfTheHost(t *testing.T) {
	// Without O_CLOEXEC, so that the runtime inherits it.
	leaked := check.Must(unix.Open(t.TempDir(), unix.O_DIRECTORY, 0))(t)
	defer unix.Close(leaked)
	check.Equal(t, "the test's own folders are seen", len(openFolders(t, "/proc/self")) > 0, true)
	underEachLaunch(t, "true", func(t *testing.T, c *container) {
		check.Equal(t, "folders", fmt.Sprint(openFolders(t, c.create())), "[]")
	})
}

func TestNoWorkingFolderIsADescriptor(t *testing.T) {
	const descriptorsOfInit = 20
	c := hardened(t, idle)
	for fd := range descriptorsOfInit {
		c.Process.Cwd = fmt.Sprint("/proc/self/fd/", fd)
		checkNotEntered(t, c.launch("create"), c.Process.Cwd)
	}
	c.Process.Cwd = "/"
	check.Prints(t, c.start().exec("pwd -P", "--cwd", "/proc/self/root/etc"), "/etc")
	for fd := range descriptorsOfInit {
		cwd := fmt.Sprint("/proc/self/fd/", fd)
		checkNotEntered(t, c.exec("true", "--cwd", cwd), cwd)
	}
}

// checkNotEntered accepts two reasons: that it is no folder, or that it is one of libcontainer's own.
func checkNotEntered(t *testing.T, result rig.Result, cwd string) {
	t.Helper()
	if said := result.Stdout + result.Stderr; result.Code == 0 || !strings.Contains(said, cwd) && !strings.Contains(said, "outside of container") {
		t.Errorf("want %s to be turned down by %v", cwd, result)
	}
}

func TestTheContainerCannotLookIntoInit(t *testing.T) {
	const look = "for part in exe root fd/1; do readlink /proc/1/$part >/dev/null && echo $part; done; true"
	c := hardened(t, idle).under("limits = { wall_time = 'none', disk_write = 'none' }") // they refuse an early exec
	c.create()
	check.Prints(t, c.exec(look), "")
	check.OK(t, c.command("start", c.id))
	check.Eventually(t, "exe\nroot\nfd/1", func() string { return c.exec(look).Stdout }) // it is the workload by now
}
