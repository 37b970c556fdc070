package linux

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func needRoot(t *testing.T) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
}

func TestALockShutsOthersOutUntilItsFileIsClosed(t *testing.T) {
	dir := t.TempDir()
	first, err := OpenLocked(dir, unix.LOCK_EX)
	must(t, err)
	if _, err := OpenLocked(dir, unix.LOCK_SH|unix.LOCK_NB); !errors.Is(err, unix.EWOULDBLOCK) {
		t.Errorf("while it is held: %v", err)
	}
	must(t, first.Close())
	second, err := OpenLocked(dir, unix.LOCK_EX|unix.LOCK_NB)
	must(t, err)
	must(t, second.Close())
}

func TestASealedFileKeepsItsContent(t *testing.T) {
	file, err := SealedFile("test", []byte("content"), unix.F_SEAL_WRITE)
	must(t, err)
	defer file.Close()
	if _, err := file.WriteAt([]byte("x"), 0); !errors.Is(err, unix.EPERM) {
		t.Errorf("a write: %v", err)
	}
	if content, err := io.ReadAll(file); string(content) != "content" {
		t.Errorf("read %q, %v", content, err)
	}
}

func TestAMemoryFileTakesNoSealsAndIsNotInherited(t *testing.T) {
	file, err := MemoryFile("test")
	must(t, err)
	defer file.Close()
	if _, err := unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_WRITE); !errors.Is(err, unix.EPERM) {
		t.Errorf("a seal: %v", err)
	}
	if flags, err := unix.FcntlInt(file.Fd(), unix.F_GETFD, 0); flags != unix.FD_CLOEXEC {
		t.Errorf("flags %d, %v", flags, err)
	}
}

func TestTheMainThreadIsNeverUsed(t *testing.T) {
	for range 100 {
		must(t, onThread(func() error {
			if unix.Gettid() == os.Getpid() {
				return errors.New("on the main thread")
			}
			return nil
		}))
	}
}

func TestANetworkIsEnteredByOneThread(t *testing.T) {
	needRoot(t)
	var (
		namespace     *os.File
		made, entered string
	)
	must(t, InNewNetwork(func() (err error) {
		made, _ = os.Readlink(ThreadNetwork)
		namespace, err = os.Open(ThreadNetwork)
		return err
	}))
	defer namespace.Close()
	must(t, InNetwork(namespace, func() (err error) {
		entered, err = os.Readlink(ThreadNetwork)
		return err
	}))
	if entered != made {
		t.Errorf("made %s, and entered %s", made, entered)
	}
	threads, err := filepath.Glob("/proc/self/task/*/ns/net")
	must(t, err)
	for _, thread := range threads {
		if name, _ := os.Readlink(thread); name == made {
			t.Errorf("%s is still there", thread)
		}
	}
}

func TestMountsAreEnteredByOneThread(t *testing.T) {
	needRoot(t)
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	var namespace *os.File
	must(t, onThread(func() (err error) {
		if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
			return err
		}
		if err := unix.Mount("", "/", "", unix.MS_PRIVATE|unix.MS_REC, ""); err != nil {
			return err
		}
		namespace, err = os.Open("/proc/thread-self/ns/mnt")
		return errors.Join(err, unix.Mount("tmpfs", dir, "tmpfs", 0, ""), os.WriteFile(file, nil, 0o600))
	}))
	defer namespace.Close()
	must(t, InMounts(namespace, func() error { return unix.Access(file, unix.F_OK) }))
	if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("outside the namespace: %v", err)
	}
}

func TestFilesAreMadeAsAUser(t *testing.T) {
	needRoot(t)
	const uid, gid = 1234, 5678
	t.Chdir(t.TempDir())
	must(t, errors.Join(os.Chown(".", uid, gid), os.Mkdir("roots", 0o700)))
	create := func(name string) error { return os.WriteFile(name, nil, 0o600) }

	must(t, AsUser(uid, gid, func() error { return create("users") }))
	if err := AsUser(uid, gid, func() error { return create("roots/denied") }); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("a user in root's folder: %v", err)
	}
	must(t, onThread(func() error { return errors.Join(ActAsOwner("."), create("roots/owners")) }))
	must(t, create("after"))

	for name, want := range map[string][2]uint32{"users": {uid, gid}, "roots/owners": {uid, gid}, "after": {0, 0}} {
		var info unix.Stat_t
		must(t, unix.Stat(name, &info))
		if got := [2]uint32{info.Uid, info.Gid}; got != want {
			t.Errorf("%s belongs to %d, want %d", name, got, want)
		}
	}
}
