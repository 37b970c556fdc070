package users

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// mountRAM mounts a filesystem that no kernel can id-map.
func mountRAM(t *testing.T, folder string) string {
	check.NoError(t, os.MkdirAll(folder, 0o755))
	check.NoError(t, unix.Mount("ramfs", folder, "ramfs", 0, "mode=1777"))
	t.Cleanup(func() { check.NoError(t, unix.Unmount(folder, unix.MNT_DETACH)) })
	return folder
}

func TestAFilesystemThatCannotBeMappedIsRefusedByName(t *testing.T) {
	above := t.TempDir()
	ram := mountRAM(t, filepath.Join(above, "ram"))
	check.NoError(t, rig.MakeRoot(ram+"/root", true))
	requests := map[string]*specs.Spec{
		"the image":           rig.NewSpec(ram+"/root", "true"),
		"the volume at /srv":  bind(shell("true"), ram, "/srv"),
		"the volume at /home": bind(shell("true"), above, "/home"),
	}
	for _, spec := range requests {
		check.OK(t, run(t, rig.Hardened, spec))
	}
	private(t)
	for what, spec := range requests {
		check.Fails(t, run(t, rig.Hardened, spec), "refused "+what, ram, "is on ramfs")
	}
}

// Before Linux 6.3 no tmpfs can be mapped, and engines keep these there.
func TestTheEnginesOwnFilesNeedNoMapping(t *testing.T) {
	private(t)
	ram := mountRAM(t, t.TempDir())
	check.NoError(t, os.WriteFile(ram+"/hosts", []byte("192.0.2.1 peer\n"), 0o644))
	spec := shell("cat /etc/hosts; touch /dev/shm/file; echo >/etc/hosts")
	spec = bind(bind(spec, ram+"/hosts", "/etc/hosts"), ram, "/dev/shm")
	result := run(t, rig.Hardened, spec)
	check.Fails(t, result, "Permission denied")
	check.Contains(t, result.Stdout, "peer")
	var made unix.Stat_t
	check.NoError(t, unix.Stat(ram+"/file", &made))
	if made.Uid == 0 {
		t.Error("the container made a file as the node's root")
	}
}

func TestARenamedDeviceKeepsItsOwner(t *testing.T) {
	private(t)
	spec := shell("stat -c '%F %t:%T %u:%g %a' /dev/nothing; head -c 3 /dev/nothing | wc -c")
	spec.Linux.Devices = []specs.LinuxDevice{{
		Path: "/dev/nothing", Type: "c", Major: 1, Minor: 5, FileMode: new(os.FileMode(0o660)), GID: new(uint32(44)),
	}}
	seen := runsAsUnderRunc(t, spec)
	check.Equal(t, "the device", seen, "character special file 1:5 0:44 660\n3")
}

func TestADeviceReplacesAStandardOne(t *testing.T) {
	private(t)
	spec := shell("stat -c %t:%T /dev/random")
	spec.Linux.Devices = []specs.LinuxDevice{{Path: "/dev/random", Type: "c", Major: 1, Minor: 9}}
	seen := runsAsUnderRunc(t, spec)
	check.Equal(t, "the device", seen, "1:9")
}

func TestVolumesInVolumesStayOffTheHost(t *testing.T) {
	private(t)
	outer, inner := t.TempDir(), t.TempDir()
	check.NoError(t, os.WriteFile(inner+"/file", nil, 0o600))
	spec := bind(bind(idle(), outer, "/srv"), inner, "/srv/inner")
	spec.Mounts[len(spec.Mounts)-1].Options = []string{"rbind", "ro"}
	c := start(t, rig.Hardened, spec)
	check.Fails(t, rig.Run(rig.Hardened, "exec", c.id, "sh", "-c", "cd /srv/inner && cat file && rm file"), "Read-only")
	check.Equal(t, "files that the host sees", len(check.Must(os.ReadDir(outer+"/inner"))(t)), 0)
}

func TestFilesystemModesAndProgramsHold(t *testing.T) {
	private(t, "filesystem = { mode = 'temp_only', writable = ['/home/dev'] }", "programs = ['/bin/busybox']")
	spec := shell(`touch /tmp/a /var/tmp/b /dev/shm/c /home/dev/d
		stat -c %u /tmp/a /home/dev /home/dev/d; probe; touch /srv/e`)
	spec.Root.Readonly = false
	result := run(t, rig.Hardened, spec)
	check.Fails(t, result, "probe: Permission denied", "/srv/e: Read-only")
	check.Equal(t, "owners", result.Stdout, "0\n1000\n0")
	check.NoError(t, os.Remove(root+"/home/dev/d"))
}
