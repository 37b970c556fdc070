package escapes

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/internal/fdpass"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// hostFolder returns a folder for an image's link to name. The test fails if its one file is not all that it has at the end.
func hostFolder(t *testing.T, file string) string {
	const content = "the host's"
	folder := t.TempDir()
	path := filepath.Join(folder, file)
	check.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	t.Cleanup(func() {
		check.Equal(t, "the host's files", fmt.Sprint(check.Must(filepath.Glob(folder+"/*"))(t)), fmt.Sprint([]string{path}))
		check.Equal(t, path, string(check.Must(os.ReadFile(path))(t)), content)
	})
	return folder
}

func TestAMountPointIsMadeInsideTheRoot(t *testing.T) {
	for name, climb := range map[string]string{"absolute": "", "relative": strings.Repeat("../", 16)} {
		t.Run(name, func(t *testing.T) {
			outside := hostFolder(t, "file")
			c := hardened(t, "ls "+outside).unmount("/tmp").link("/data", climb+outside)
			c.mount(volume(t.TempDir(), "/data/folder"), volume(c.file("etc/group"), "/data/group"), specs.Mount{Type: "tmpfs", Destination: "/../.." + outside + "/memory"})
			check.Prints(t, c.run(), "folder\ngroup\nmemory")
		})
	}
}

func TestDevicesAreMadeInsideTheRoot(t *testing.T) {
	outside := hostFolder(t, "ptmx")
	check.Prints(t, hardened(t, "readlink "+outside+"/ptmx").unmount("/tmp").link("/dev", outside).run(), "pts/ptmx")
}

// Scratch space is made with tmpcopyup.
func TestScratchCopiesLinksAndNotTheirTargets(t *testing.T) {
	outside := hostFolder(t, "file")
	c := hardened(t, "stat -f -c %T /tmp; stat -c %F /tmp/file /tmp/folder; cat /tmp/file /tmp/folder/file 2>/dev/null; true")
	c.link("/tmp/file", outside+"/file").link("/tmp/folder", outside).under(`filesystem.mode = "temp_only"`)
	check.Prints(t, c.run(), "tmpfs\nsymbolic link\nsymbolic link")
}

func TestTheConsoleIsTheContainersOwnTerminal(t *testing.T) {
	const terminals = 136
	withTerminal := func() (c *container, flags []string, socket *net.UnixListener) {
		path := "/run/" + check.UniqueName("console")
		socket = check.Must(net.ListenUnix("unix", &net.UnixAddr{Name: path}))(t)
		t.Cleanup(func() { _ = socket.Close() })
		c = hardened(t, "true").unmount("/dev").link("/dev/pts/0", "/etc/passwd")
		c.Process.Terminal = true
		return c, []string{"create", "--console-socket", path}, socket
	}

	c, create, socket := withTerminal()
	pidFile := filepath.Join(t.TempDir(), "pid")
	check.OK(t, c.launch(append(create, "--pid-file", pidFile)...))
	_, master, err := fdpass.Receive(check.Must(socket.AcceptUnix())(t), make([]byte, 64))
	check.NoError(t, err)
	defer fdpass.CloseAll(master)
	var console unix.Stat_t
	check.NoError(t, unix.Lstat(fmt.Sprintf("/proc/%s/root/dev/console", check.Must(os.ReadFile(pidFile))(t)), &console))
	check.Equal(t, "major number", unix.Major(console.Rdev), terminals)

	// With no devpts over it, the image's link is all that there is.
	c, create, _ = withTerminal()
	check.Fails(t, c.unmount("/dev/pts").launch(create...), "ptmx")
}
