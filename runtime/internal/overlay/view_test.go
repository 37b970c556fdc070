package overlay

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestEngineAndContainerSeeEachOthersChangesOnlyWithAView(t *testing.T) {
	for hasView, want := range map[bool]string{true: "new new", false: "old missing"} {
		t.Run(fmt.Sprint("view=", hasView), func(t *testing.T) {
			f := newFixture(t)
			if !hasView {
				f.view = nil
			}
			f.shell(engine, f.lower, "echo old >in; echo old >out")
			f.mount()
			inside := f.remount()
			const read = "cat %[1]s; cat %[1]s.added 2>/dev/null || echo missing"
			const write = "echo new >%[1]s; echo new >%[1]s.added"

			f.expect(container, inside, fmt.Sprintf(read, "in"), "old missing")
			f.shell(engine, f.Path, fmt.Sprintf(write, "in"))
			f.expect(container, inside, fmt.Sprintf(read, "in"), want)

			f.expect(engine, f.Path, fmt.Sprintf(read, "out"), "old missing")
			f.shell(container, inside, fmt.Sprintf(write, "out"))
			f.expect(engine, f.Path, fmt.Sprintf(read, "out"), want)
		})
	}
}

func TestAnArchivePassesThroughTheViewWhole(t *testing.T) {
	f := newFixture(t)
	source := f.folder("source")
	f.shell(engine, source, `mkdir -p d/sticky; cd d; seq 100000 >large; ln large hard; ln -s /nowhere soft; mkfifo fifo
		touch setuid closed; chown -h 12:34 setuid soft; chmod 6755 setuid; chmod 0 closed; chmod 1777 sticky
		touch -h -d @1000000000 * .`)
	f.mount()
	inside := f.remount()
	f.shell(engine, f.Path, "tar -C "+source+" -c d | tar -xp --numeric-owner")
	back := f.folder("back")
	f.shell(engine, f.Path, "mv d e; mv e d; sync d/large; tar -c d | tar -C "+back+" -xp --numeric-owner")

	const describe = "stat -c '%N %F %a %u:%g %h %Y' d d/*; cksum d/large"
	want := f.shell(engine, source, describe)
	f.expect(container, inside, describe, want)
	for _, folder := range []string{f.Path, f.upper, back} {
		f.expect(engine, folder, describe, want)
	}
	const inodes = "stat -c %i . d d/*"
	f.expect(engine, f.Path, inodes, f.shell(container, inside, inodes))
}

func TestAttributesAndFileCapabilitiesAreNotShifted(t *testing.T) {
	// Revision 2, which names no root, with CAP_NET_RAW.
	capability := append([]byte{1, 0, 0, 2, 0, 0x20}, make([]byte, 14)...)
	for name, value := range map[string][]byte{"user.note": []byte("text"), "security.capability": capability} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.shell(engine, f.lower, "touch image copied")
			must(t, unix.Setxattr(f.lower+"/image", name, value, 0))
			f.mount()
			f.shell(container, f.remount(), "touch image")
			must(t, unix.Setxattr(f.Path+"/copied", name, value, 0))
			paths := []string{f.Path + "/image", f.Path + "/copied", f.upper + "/image", f.upper + "/copied"}
			for _, path := range paths {
				got := make([]byte, 256)
				size, err := unix.Getxattr(path, name, got)
				if err != nil || !bytes.Equal(got[:size], value) {
					t.Errorf("%s has %x, %v", path, got[:max(size, 0)], err)
				}
			}
			names := make([]byte, 256)
			if _, err := unix.Listxattr(f.Path+"/copied", names); !bytes.Contains(names, []byte(name)) {
				t.Errorf("the list is %q, %v", names, err)
			}
			must(t, unix.Removexattr(f.Path+"/copied", name))
		})
	}
}

// Docker mounts a container's volumes on its root for a copy.
func TestAMountOnTheViewOutlastsACopyUp(t *testing.T) {
	f := newFixture(t)
	f.folder("image/diff/srv/volume")
	volume := f.folder("volume")
	f.shell(engine, volume, "echo content >file")
	f.mount()
	f.remount()
	must(t, unix.Mount(volume, f.Path+"/srv/volume", "", unix.MS_BIND, ""))
	f.expect(engine, f.Path, "touch srv/new; cat srv/volume/file", "content")
}

func TestALinkThatReplacesAFolderLeadsTheViewNowhere(t *testing.T) {
	f := newFixture(t)
	// The view's user could write there, if it could get there.
	outside, err := os.MkdirTemp("/var/tmp", "outside")
	must(t, err)
	defer os.RemoveAll(outside)
	must(t, os.Chmod(outside, 0o777))
	f.folder("image/diff/folder")
	f.mount()
	inside := f.remount()
	folder, err := os.Open(f.Path + "/folder")
	must(t, err)
	defer folder.Close()
	f.shell(container, inside, "rmdir folder; ln -s "+outside+" folder; mkdir folder/control")
	if err := unix.Mkdirat(int(folder.Fd()), "made", 0o755); !errors.Is(err, unix.ENOENT) {
		t.Errorf("mkdir: %v", err)
	}
	f.expect(engine, outside, "ls", "control")
}

func TestTheViewDoesNotWaitForALeaseOrAFIFO(t *testing.T) {
	f := newFixture(t)
	f.mount()
	inside := f.remount()
	f.shell(container, inside, "touch leased swapped")
	leased, err := os.Open(inside + "/leased")
	must(t, err)
	defer leased.Close()
	_, err = unix.FcntlInt(leased.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
	must(t, err)
	if _, err := os.ReadFile(f.Path + "/leased"); !errors.Is(err, unix.EAGAIN) {
		t.Errorf("with a lease: %v", err)
	}

	swapped, err := os.OpenFile(f.Path+"/swapped", unix.O_PATH, 0)
	must(t, err)
	defer swapped.Close()
	f.shell(container, inside, "rm swapped; mkfifo swapped")
	if content, _ := os.ReadFile(fmt.Sprint("/proc/self/fd/", swapped.Fd())); len(content) > 0 {
		t.Errorf("read %q", content)
	}
}

func TestTheViewsProcessIsConfined(t *testing.T) {
	f := newFixture(t)
	f.shell(engine, f.lower, "touch marker")
	f.mount()
	// An engine's pipe is inherited in this way.
	var pipe [2]int
	must(t, unix.Pipe2(pipe[:], unix.O_NONBLOCK))
	defer unix.Close(pipe[0])
	inside := f.remount()
	must(t, unix.Close(pipe[1]))
	f.expect(engine, f.Path, "ls", "marker")
	if _, err := unix.Read(pipe[0], make([]byte, 1)); err != nil {
		t.Errorf("the pipe is still open: %v", err)
	}

	process := fmt.Sprint("/proc/", children()[0])
	f.expect(engine, process, "ls root/; grep -E '^(Uid|Groups|Seccomp):' status",
		"marker Uid: "+strings.Repeat("3000000 ", 4)+"Groups: Seccomp: 2")
	// The kernel asks the same of a tracer.
	f.expect(container, inside, "ls "+filepath.Join(process, "root/marker")+" 2>/dev/null || echo denied", "denied")
}
