package roots

import (
	"errors"
	"fmt"
	"hardened/internal/node/rootfile"
	"hardened/policy"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/containerd/log"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const againVariable = "ROOTS_TEST_AGAIN"

// TestMain runs the tests with mounts and a host name of their own, and a network that has only loopback.
func TestMain(m *testing.M) {
	if os.Geteuid() != 0 {
		fmt.Println("skipped: mounts need root")
		return
	}
	if os.Getenv(againVariable) != "" {
		if err := raiseLoopback(); err != nil {
			panic(err)
		}
		// Nothing may depend on the umask.
		unix.Umask(0o077)
		_ = log.SetLevel("error") // containerd warns of each disk without fs-verity
		m.Run()
		return
	}
	tests := exec.Command("/proc/self/exe", os.Args[1:]...)
	tests.Env = []string{againVariable + "=1", "PATH=" + os.Getenv("PATH"), "TMPDIR=/var/tmp", "HOME=/nonexistent"}
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	tests.SysProcAttr = &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWUTS}
	if err := tests.Run(); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func raiseLoopback() error {
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	return netlink.LinkSetUp(loopback)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func configOf(t *testing.T, format string, args ...any) *rootfile.Config {
	t.Helper()
	node := policy.Node{Size: policy.Limits{Memory: 8 << 30, MilliCPUs: 2000, Tasks: 1 << 15, OpenFiles: 1 << 20}}
	parsed, err := policy.ParseConfig("config.toml", fmt.Appendf(nil, "[sandbox]\n"+format, args...), node)
	must(t, err)
	config, err := rootfile.NewConfig(parsed, nil)
	must(t, err)
	return config
}

func newStore(t *testing.T) *Store {
	t.Helper()
	store, err := Open(filepath.Join(t.TempDir(), "odd:name,here"))
	must(t, err)
	return store
}

func prepare(t *testing.T, store *Store, config *rootfile.Config, name string) Base {
	t.Helper()
	base, err := store.Prepare(t.Context(), config, name)
	must(t, err)
	return base
}

// mounted returns the path of a new root.
func mounted(t *testing.T, base Base) string { return mountedIn(t, t.TempDir(), base) }

func mountedIn(t *testing.T, dir string, base Base) string {
	t.Helper()
	must(t, Mount(dir, base))
	t.Cleanup(func() { must(t, Unmount(dir)) })
	return filepath.Join(dir, "root")
}

// smallDisk returns a folder on a disk with that much room beyond what is kept free.
func smallDisk(t *testing.T, room int) string {
	t.Helper()
	dir := t.TempDir()
	must(t, unix.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("size=", 256<<20+room)))
	t.Cleanup(func() { must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return dir
}

func put(t *testing.T, dir, name, content string, mode fs.FileMode) {
	t.Helper()
	files := &tree{dir: dir}
	files.write(name, content, mode)
	must(t, files.err)
}

func contentOf(path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		return "missing"
	}
	return string(content)
}

func wantFiles(t *testing.T, root string, want map[string]string) {
	t.Helper()
	for name, content := range want {
		if got := contentOf(filepath.Join(root, name)); got != content {
			t.Errorf("%s: got %q, want %q", name, got, content)
		}
	}
}

func namesIn(t *testing.T, dir string) string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " ")
}

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if kind != nil && !errors.Is(err, kind) || !strings.Contains(fmt.Sprint(err), text) {
		t.Errorf("got %v, want %v with %q", err, kind, text)
	}
}
