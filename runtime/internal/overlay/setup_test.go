package overlay

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

const (
	// base is the node's id for the container's root.
	base = 3_000_000
	// roleVariable tells this program what it was started again for.
	roleVariable    = "HARDENED_TEST_ROLE"
	programVariable = "HARDENED_TEST_MONITOR"
)

var ids = []syscall.SysProcIDMap{{HostID: base, Size: 65536}}

// TestMain runs the tests among mounts of their own.
func TestMain(m *testing.M) {
	switch {
	case os.Getenv(roleVariable) == "users":
		_, _ = os.Stdin.Read(make([]byte, 1))
	case os.Getenv(roleVariable) == "tests", os.Geteuid() != 0:
		m.Run()
	default:
		if err := runAgain(); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
	}
}

// runAgain builds the monitor's program, which serves the views. This one cannot: its filter is for Go without C.
func runAgain() error {
	folder, err := os.MkdirTemp("", "overlay")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	build := exec.Command("go", "build", "-o", folder, "hardened/cmd/hardenedd")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	tests := again("tests", os.Args[1:]...)
	tests.Env = append(tests.Env, programVariable+"="+filepath.Join(folder, "hardenedd"))
	tests.Stdout = os.Stdout
	tests.Stderr = os.Stderr
	tests.SysProcAttr = &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNS}
	return tests.Run()
}

func again(role string, arguments ...string) *exec.Cmd {
	command := exec.Command("/proc/self/exe", arguments...)
	command.Env = append(os.Environ(), roleVariable+"="+role)
	return command
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is an engine's folders for one container, laid out as Docker's are.
type fixture struct {
	*testing.T
	Root
	home, lower, upper, work string
	users                    *os.File
	view                     *View
}

func newFixture(t *testing.T) *fixture {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	// Linux 6.1 cannot map a tmpfs, which /tmp may be.
	home, err := os.MkdirTemp("/var/tmp", "overlay")
	must(t, err)
	f := &fixture{T: t, home: home, users: newUsers(t)}
	f.view = &View{Program: os.Getenv(programVariable), UIDs: ids, GIDs: ids}
	f.Root = Root{Path: f.folder("id/merged"), Owner: f.folder("first")}
	f.lower = f.folder("image/diff")
	f.upper = f.folder("id/diff")
	f.work = f.folder("id/work")
	t.Cleanup(func() {
		for mounts := f.mounts(); len(mounts) > 0; mounts = f.mounts() {
			must(t, unix.Unmount(mounts[len(mounts)-1].Mountpoint, unix.MNT_DETACH))
		}
		eventually(t, "every view has ended and been reaped", func() bool { return len(children()) == 0 })
		must(t, os.RemoveAll(home))
	})
	return f
}

func newUsers(t *testing.T) *os.File {
	holder := again("users")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER, UidMappings: ids, GidMappings: ids}
	_, err := holder.StdinPipe()
	must(t, err)
	must(t, holder.Start())
	users, err := os.Open(fmt.Sprintf("/proc/%d/ns/user", holder.Process.Pid))
	must(t, errors.Join(err, holder.Process.Kill()))
	_ = holder.Wait()
	t.Cleanup(func() { users.Close() })
	return users
}

func (f *fixture) folder(name string) string {
	path := filepath.Join(f.home, name)
	must(f.T, os.MkdirAll(path, 0o755))
	return path
}

func (f *fixture) mounts() []*mountinfo.Info {
	mounts, err := mountinfo.GetMounts(mountinfo.PrefixFilter(f.home))
	must(f.T, err)
	return mounts
}

// mount makes the engine's mount.
func (f *fixture) mount(more ...string) {
	f.Helper()
	f.mountWith(append(more, "lowerdir="+f.lower, "upperdir="+f.upper, "workdir="+f.work)...)
}

func (f *fixture) mountWith(options ...string) {
	f.Helper()
	must(f.T, unix.Mount("overlay", f.Path, "overlay", 0, strings.Join(options, ",")))
}

// remount returns the folder at which the container's root is attached.
func (f *fixture) remount() string {
	f.Helper()
	mount, err := f.Remount(f.users, f.view)
	must(f.T, err)
	defer mount.Close()
	inside := f.folder("inside")
	must(f.T, unix.MoveMount(int(mount.Fd()), "", unix.AT_FDCWD, inside, unix.MOVE_MOUNT_F_EMPTY_PATH))
	return inside
}

// refuses checks that a remount fails with some words, and leaves all as it was.
func (f *fixture) refuses(root Root, words string) {
	f.Helper()
	describe := func() string {
		entries, _ := os.ReadDir(f.work)
		return fmt.Sprint(len(f.mounts()), entries)
	}
	before := describe()
	if _, err := root.Remount(f.users, f.view); err == nil || !strings.Contains(err.Error(), words) {
		f.Errorf("want an error with %q, got %v", words, err)
	}
	must(f.T, root.Restore())
	if after := describe(); after != before {
		f.Errorf("the mounts and the work folder were %s, and are %s", before, after)
	}
}

// user is the root of the node or of a container.
type user int

const (
	engine user = iota
	container
)

// shell runs a script in a folder, and returns the words that it prints.
func (f *fixture) shell(who user, folder, script string) string {
	f.Helper()
	dir, err := os.Open(folder)
	must(f.T, err)
	defer dir.Close()
	command := exec.Command("sh", "-ec", "cd -P /proc/self/fd/3; "+script)
	command.ExtraFiles = []*os.File{dir}
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{}}
	if who == container {
		command.SysProcAttr.Cloneflags = unix.CLONE_NEWUSER
		command.SysProcAttr.UidMappings = ids
		command.SysProcAttr.GidMappings = ids
	}
	output, err := command.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v: %s", script, err, output)
	}
	return strings.Join(strings.Fields(string(output)), " ")
}

func (f *fixture) expect(who user, folder, script, want string) {
	f.Helper()
	if got := f.shell(who, folder, script); got != want {
		f.Errorf("in %s, %s printed %q, want %q", folder, script, got, want)
	}
}

func children() (pids []int) {
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	for _, list := range lists {
		content, _ := os.ReadFile(list)
		for word := range strings.FieldsSeq(string(content)) {
			pid, _ := strconv.Atoi(word)
			pids = append(pids, pid)
		}
	}
	return pids
}

func eventually(t *testing.T, what string, isSo func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !isSo(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came true that %s", what)
		}
	}
}
