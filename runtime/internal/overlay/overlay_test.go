package overlay

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

func TestOwnersAreShiftedForTheContainerAndNotOnDisk(t *testing.T) {
	f := newFixture(t)
	f.shell(engine, f.lower, "mkdir old; touch old/file roots users; chown 1000:50 users")
	f.mount()
	inside := f.remount()
	f.expect(engine, inside, "stat -c %u:%g roots users", "3000000:3000000 3001000:3000050")
	f.shell(container, inside, "echo more >>users; touch new given; chown 7:8 given; rm -r old roots; mkdir old")

	const list, want = "stat -c %n=%u:%g *; ls old", "given=7:8 new=0:0 old=0:0 users=1000:50"
	f.expect(container, inside, list, want)
	f.expect(engine, f.Path, list, want)
	f.expect(engine, f.upper, "stat -c %u:%g given new users", "7:8 0:0 1000:50")
	f.expect(engine, f.lower, "stat -c %u:%g roots users", "0:0 1000:50")
	must(t, f.Restore())
	f.expect(engine, f.Path, list, want)
}

func TestRestoreLeavesTheEnginesMountAloneAndFresh(t *testing.T) {
	for _, situation := range []string{"plain", "no view", "a dead view", "a further overlay"} {
		t.Run(situation, func(t *testing.T) {
			f := newFixture(t)
			f.shell(engine, f.lower, "echo old >file")
			f.mount()
			f.expect(engine, f.Path, "cat file; test ! -e new", "old")
			if situation == "no view" {
				f.view = nil
			}
			inside := f.remount()
			f.shell(container, inside, "echo changed >file; echo new >new")
			must(t, unix.Unmount(inside, 0))
			switch situation {
			case "a dead view":
				must(t, unix.Kill(children()[0], unix.SIGKILL))
				eventually(t, "the view has been reaped", func() bool { return len(children()) == 0 })
			case "a further overlay":
				f.mount("index=off")
			}
			must(t, f.Restore())
			must(t, f.Restore())
			if mounts := f.mounts(); len(mounts) != 1 || mounts[0].FSType != "overlay" {
				t.Errorf("%d mounts are left", len(mounts))
			}
			f.expect(engine, f.Path, "cat file new", "changed new")
			f.expect(engine, f.work, "ls", "work")
			eventually(t, "the view has ended", func() bool { return len(children()) == 0 })
		})
	}
}

func TestRestoreIsHarmlessWithoutARemount(t *testing.T) {
	f := newFixture(t)
	must(t, Root{Path: filepath.Join(f.home, "missing"), Owner: f.Owner}.Restore())
	must(t, f.Restore())
	f.mount()
	must(t, f.Restore())
	if mounts := f.mounts(); len(mounts) != 1 {
		t.Errorf("%d mounts are left", len(mounts))
	}
}

func TestARootServesOneContainerAtATime(t *testing.T) {
	for _, hasView := range []bool{true, false} {
		t.Run(fmt.Sprint("view=", hasView), func(t *testing.T) {
			f := newFixture(t)
			if !hasView {
				f.view = nil
			}
			f.mount("volatile")
			inside := f.remount()
			second := Root{Path: f.Path, Owner: f.folder("second")}
			f.refuses(second, "the container first has the same overlay")
			f.shell(container, inside, "echo kept >file")

			// The first is gone, and nothing was restored.
			must(t, errors.Join(unix.Unmount(inside, 0), os.Remove(f.Owner)))
			f.Root = second
			f.expect(container, f.remount(), "cat file", "kept")
			must(t, f.Restore())
			f.expect(engine, f.Path, "stat -f -c %T .", "overlayfs")
		})
	}
}

func TestManyLayersWithRelativeNames(t *testing.T) {
	for name, writable := range map[string]func(f *fixture) string{
		"Docker": func(*fixture) string { return "upperdir=id/diff,workdir=id/work" },
		"containerd": func(f *fixture) string {
			f.Path = f.folder("tasks/default/id/rootfs")
			return "upperdir=" + f.upper + ",workdir=" + f.work
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			var links []string
			for i := range 120 {
				layer := f.folder(fmt.Sprintf("%064d/diff", i))
				link := fmt.Sprintf("%026d", i)
				must(t, os.WriteFile(filepath.Join(layer, "top"), fmt.Append(nil, i), 0o600))
				must(t, os.WriteFile(filepath.Join(layer, link), nil, 0o600))
				must(t, os.Symlink(".."+strings.TrimPrefix(layer, f.home), filepath.Join(f.folder("l"), link)))
				links = append(links, "l/"+link)
			}
			t.Chdir(f.home)
			f.mountWith("lowerdir="+strings.Join(links, ":"), writable(f))
			t.Chdir("/")
			f.expect(container, f.remount(), "touch new; cat 0* top; echo; ls | wc -l", "0 122")
			if mounts := f.mounts(); len(mounts) != 3 {
				t.Errorf("want the engine's mount, the view and the container's, got %d mounts", len(mounts))
			}
		})
	}
}

func TestTheEnginesOptionsAreKept(t *testing.T) {
	for _, option := range []string{"index=on", "metacopy=on", "redirect_dir=on", "userxattr", "volatile"} {
		t.Run(option, func(t *testing.T) {
			f := newFixture(t)
			f.shell(engine, f.lower, "mkdir a b; echo content >a/file; touch b/gone")
			f.mount(option)
			inside := f.remount()
			f.shell(container, inside, "chown 5 a/file; mv a moved; rm -r b; mkdir b")
			must(t, f.Restore())
			f.expect(engine, f.Path, "stat -c %u moved/file; cat moved/file; ls b", "5 content")
			if got := f.mounts()[1].VFSOptions; strings.Contains(got, option) == (option == "index=on") {
				t.Errorf("the second overlay has %s", got)
			}
		})
	}
}

func TestFoldersWithOddNames(t *testing.T) {
	f := newFixture(t)
	const odd = `a b,c:d\e"f=`
	escape := strings.NewReplacer(`\`, `\\`, ",", `\,`, ":", `\:`).Replace
	f.shell(engine, f.folder(odd+"/lower"), "echo content >file")
	f.Path = f.folder(odd + "/merged")
	f.lower = escape(f.folder(odd + "/lower"))
	f.upper = escape(f.folder(odd + "/upper"))
	f.work = escape(f.folder(odd + "/work"))
	f.mount()
	f.expect(container, f.remount(), "cp file copy; cat copy", "content")
}

func TestAnOverlayWithNoUpperFolderNeedsNoView(t *testing.T) {
	f := newFixture(t)
	f.shell(engine, f.lower, "touch file")
	f.mountWith("lowerdir=" + f.lower + ":" + f.folder("other"))
	f.expect(container, f.remount(), "stat -c %u file; test ! -w file", "0")
	f.expect(engine, f.Path, "stat -f -c %T .", "overlayfs")
}

func TestTheFlagsOfTheEnginesMountAreKept(t *testing.T) {
	f := newFixture(t)
	f.mount()
	const flags = unix.MS_RDONLY | unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	must(t, unix.Mount("", f.Path, "", unix.MS_REMOUNT|unix.MS_BIND|flags, ""))
	var filesystem unix.Statfs_t
	must(t, unix.Statfs(f.remount(), &filesystem))
	if filesystem.Flags&flags != flags {
		t.Errorf("the flags are %#x", filesystem.Flags)
	}
}

func TestWhatCannotBeRemountedIsRefused(t *testing.T) {
	for words, prepare := range map[string]func(f *fixture){
		"not the mount point of an overlay": func(f *fixture) {
			f.folder("image/diff/below")
			f.mount()
			f.Path += "/below"
		},
		"of type ramfs": func(f *fixture) {
			must(f.T, unix.Mount("none", f.lower, "ramfs", 0, ""))
			f.mount()
		},
		"would lack the mount at": func(f *fixture) {
			f.mount()
			must(f.T, unix.Mount("none", f.folder("id/merged/extra"), "tmpfs", 0, ""))
		},
		"needs FUSE": func(f *fixture) {
			f.mount()
			must(f.T, unix.Mount("none", "/dev", "tmpfs", 0, ""))
			f.Cleanup(func() { must(f.T, unix.Unmount("/dev", unix.MNT_DETACH)) })
		},
		"for the view of the root": func(f *fixture) {
			f.mount()
			f.view.Program = f.home + "/missing"
		},
	} {
		t.Run(words, func(t *testing.T) {
			f := newFixture(t)
			prepare(f)
			f.refuses(f.Root, words)
		})
	}
}

// These need a kernel or a security module that not every machine has.
func TestOptionsOfOtherKernels(t *testing.T) {
	const context = `context="system_u:object_r:container_file_t:s0:c1,c2"`
	added := []string{"index=off", "nfs_export=off"}
	for text, want := range map[string]options{
		`ro,lowerdir+=/a:b,lowerdir+=/c\134d,datadir+=/e\054f`: {
			lower: []string{"/a:b", `/c\d`}, data: []string{"/e,f"}, flags: unix.MS_RDONLY, others: added,
		},
		"rw," + context + ",lowerdir=/a:/b::/c::/d,nfs_export=on": {
			lower: []string{"/a", "/b"}, data: []string{"/c", "/d"}, others: append([]string{context}, added...),
		},
	} {
		if got := parseOptions(&mountinfo.Info{VFSOptions: text}); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v", text, got)
		}
	}
}
