package escapes

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

func TestProcAndSysCannotBeReplaced(t *testing.T) {
	const filesystems = "stat -f -c %T /proc /sys"
	check.Prints(t, hardened(t, filesystems).run(), "proc\nsysfs")
	check.Prints(t, control(t, filesystems).mount(specs.Mount{Type: "tmpfs", Destination: "/sys"}).run(), "proc\ntmpfs")

	for folder, refusal := range map[string]string{"/proc": "not of type proc", "/sys": "refused a mount over /sys"} {
		check.Fails(t, hardened(t, "true").link(folder, "/etc").run(), "must be mounted on ordinary directory")
		check.Fails(t, hardened(t, "true").mount(specs.Mount{Type: "tmpfs", Destination: folder}).run(), refusal)
		check.Fails(t, hardened(t, "true").unmount(folder).mount(volume(t.TempDir(), folder)).run(), refusal)
		check.Fails(t, hardened(t, "true").link("/data", folder).mount(volume(t.TempDir(), "/data")).run(), refusal)
	}
}

// Init writes its labels and the sysctls there.
func TestNothingIsMountedInsideProc(t *testing.T) {
	for _, folder := range []string{"/proc/1/attr", "/proc/sys/kernel"} {
		check.Fails(t, hardened(t, "true").mount(volume(t.TempDir(), folder)).run(), "inside /proc")
		check.Fails(t, hardened(t, "true").link("/data", folder).mount(volume(t.TempDir(), "/data")).run(), "inside /proc")
	}
}

// The masks cover them only in their usual places.
func TestProcAndSysAppearNowhereElse(t *testing.T) {
	const elsewhere = `awk '$3 ~ /^(proc|sysfs)$/ && $2 !~ /^\/(proc|sys)/ { print $3 }' /proc/mounts | sort -u`
	detour := func(kind, folder string) func(*container) {
		return func(c *container) {
			check.NoError(t, os.MkdirAll(c.file("/deep/er"), 0o755))
			c.link("/link", "/deep/er").mount(specs.Mount{Type: kind, Source: kind, Destination: "/link/.." + folder, Options: []string{"ro"}})
		}
	}
	for name, test := range map[string]struct {
		arrange   func(*container)
		underRunc string
	}{
		"proc by .. after a link":  {detour("proc", "/proc"), "proc"},
		"sysfs by .. after a link": {detour("sysfs", "/sys"), "sysfs"},
		"a volume that holds the root": {func(c *container) {
			c.mount(volume(filepath.Dir(c.Root.Path), "/root"))
		}, "proc\nsysfs"},
		"a read-only volume that is the root": {func(c *container) {
			c.mount(volume(c.Root.Path, "/root", "rro"))
		}, "proc\nsysfs"},
	} {
		t.Run(name, func(t *testing.T) {
			theirs, ours := control(t, elsewhere), hardened(t, elsewhere)
			test.arrange(theirs)
			test.arrange(ours)
			check.Prints(t, theirs.run(), test.underRunc)
			if rig.IsUnderWorkspace && name == "a volume that holds the root" {
				check.Prints(t, ours.run(), "") // its id-mapped copy is made before anything is mounted in the root
				return
			}
			check.Fails(t, ours.run(), "refused a second", "the masks cover it only in its usual place")
		})
	}
	permitted := hardened(t, elsewhere).under(`permit.mounts = ["/proc", "/sys"]`)
	check.Prints(t, permitted.mount(volume("/proc", "/host/proc", "ro"), volume("/sys", "/host/sys", "ro")).run(), "proc\nsysfs")
}

func TestMasksDoNotTrustTheImagesNull(t *testing.T) {
	const mask = "stat -c '%F %t:%T' /proc/kallsyms"
	unmasked := control(t, mask)
	unmasked.Linux.MaskedPaths = nil
	check.Prints(t, unmasked.run(), "regular empty file 0:0")

	for name, plant := range map[string]func(null string) error{
		"a file":         func(null string) error { return os.WriteFile(null, []byte("text"), 0o666) },
		"a link":         func(null string) error { return os.Symlink("/proc/version", null) },
		"another device": func(null string) error { return unix.Mknod(null, unix.S_IFCHR|0o666, int(unix.Mkdev(1, 5))) },
	} {
		t.Run(name, func(t *testing.T) {
			covered, bare, dev := hardened(t, mask), hardened(t, mask), t.TempDir()
			for _, folder := range []string{covered.file("dev"), bare.file("dev"), dev} {
				check.NoError(t, plant(folder+"/null"))
			}
			check.Prints(t, covered.run(), "character special file 1:3")
			if result := bare.unmount("/dev").run(); rig.IsUnderWorkspace {
				check.Prints(t, result, "character special file 1:3") // in a user namespace, the node's is bound over it
			} else {
				check.Fails(t, result, "/dev/null")
			}
			check.Fails(t, hardened(t, mask).mount(volume(dev, "/dev")).run(), "/dev/null")
		})
	}
}

func TestNoCgroupIsWritable(t *testing.T) {
	const modes = `awk '$3 ~ /^(cgroup|sysfs)/ { print substr($4, 1, 2) }' /proc/mounts | sort -u`
	writable := func(c *container) *container {
		return c.unmount("/sys/fs/cgroup").mount(specs.Mount{Type: "cgroup", Source: "cgroup", Destination: "/sys/fs/cgroup"})
	}
	check.Prints(t, writable(control(t, modes)).run(), "ro\nrw")
	check.Fails(t, writable(hardened(t, modes)).run(), "refused a writable cgroup mount")

	own := specs.LinuxNamespace{Type: specs.CgroupNamespace}
	for _, added := range [][]specs.LinuxNamespace{nil, {own}} {
		c := hardened(t, modes)
		c.Linux.Namespaces = append(slices.DeleteFunc(c.Linux.Namespaces, func(n specs.LinuxNamespace) bool { return n == own }), added...)
		check.Prints(t, c.run(), "ro")
	}
}
