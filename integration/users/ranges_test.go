package users

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

const rangeSize = 65600

func leases(t *testing.T) int {
	return len(check.Must(filepath.Glob(layout.IDRanges + "/*/*"))(t))
}

func TestRangesRunOutAndComeBack(t *testing.T) {
	private(t)
	const pool = 1 << 24
	check.NodeFile(t, "/etc/subuid", fmt.Sprintf("hardened:%d:%d\nsomeone:%d:1\n", pool, 3*rangeSize, pool+rangeSize+5))
	first, second := start(t, rig.Hardened, idle()), start(t, rig.Hardened, idle())
	freed, kept := uidOnNode(t, first.proc), uidOnNode(t, second.proc)
	check.Equal(t, "the roots", [2]int{min(freed, kept), max(freed, kept)}, [2]int{pool, pool + 2*rangeSize})
	isFull := func() {
		t.Helper()
		check.Fails(t, run(t, rig.Hardened, shell("true")), "no range of ids is free", "/etc/subuid")
	}
	isFull()

	// No process keeps the leases.
	check.NoError(t, syscall.Kill(rig.MonitorPID(), syscall.SIGKILL))
	check.Eventually(t, "uid=0", func() string { return rig.Run(rig.Hardened, "exec", first.id, "id").Stdout })
	isFull()

	// A container that has stopped may be looked at still.
	check.OK(t, rig.Run(rig.Hardened, "kill", first.id, "KILL"))
	check.Eventually(t, "stopped", func() string { return rig.Run(rig.Hardened, "state", first.id).Stdout })
	isFull()
	check.OK(t, rig.Run(rig.Hardened, "delete", first.id))
	third := start(t, rig.Hardened, idle())
	check.Equal(t, "the third's root", uidOnNode(t, third.proc), freed)

	// The first release's delete knows of no lease.
	check.OK(t, rig.Run(rig.Hardened, "kill", third.id, "KILL"))
	check.Eventually(t, "stopped", func() string { return rig.Run(rig.Hardened, "state", third.id).Stdout })
	check.OK(t, rig.Run(rig.Runc, "--root", layout.Containers, "delete", third.id))
	check.Equal(t, "the fourth's root", uidOnNode(t, start(t, rig.Hardened, idle()).proc), freed)
}

func TestNothingIsLeftOfAContainer(t *testing.T) {
	private(t)
	mounts := func() string { return string(check.Must(os.ReadFile("/proc/self/mountinfo"))(t)) }
	leasesBefore, mountsBefore := leases(t), mounts()
	check.OK(t, run(t, rig.Hardened, bind(shell("true"), t.TempDir(), "/srv")))
	check.Fails(t, run(t, rig.Hardened, rig.NewSpec(root, "missing")), "executable file not found")
	hooked := shell("true")
	hooked.Hooks = &specs.Hooks{Poststop: []specs.Hook{{Path: "/bin/false"}}}
	check.Contains(t, run(t, rig.Hardened, hooked).Stderr, "poststop")
	check.Equal(t, "leases", leases(t), leasesBefore)

	running := start(t, rig.Hardened, bind(idle(), t.TempDir(), "/srv"))
	check.Equal(t, "the host's mounts", mounts(), mountsBefore)
	again := rig.Run(rig.Hardened, "create", "--bundle", check.Must(rig.WriteBundle(idle()))(t), running.id)
	check.Fails(t, again, "already exists")
	check.Equal(t, "leases after a second create of one id", leases(t), leasesBefore+1)

	check.NoError(t, os.WriteFile(filepath.Join(layout.Containers, running.id, "state.json"), []byte("{"), 0o600))
	check.OK(t, rig.Run(rig.Hardened, "delete", "--force", running.id))
	check.Equal(t, "leases after a damaged container", leases(t), leasesBefore)
}

func TestAnEnginesNamespaceIsKept(t *testing.T) {
	private(t, "require.user_namespace = true")
	check.OK(t, run(t, rig.Hardened, shell("true")))

	spec := shell("cat /proc/self/uid_map")
	spec.Linux.Namespaces = append(spec.Linux.Namespaces, specs.LinuxNamespace{Type: specs.UserNamespace})
	mapping := []specs.LinuxIDMapping{{HostID: 100000, Size: 1000}}
	spec.Linux.UIDMappings, spec.Linux.GIDMappings = mapping, mapping
	check.Contains(t, check.OK(t, run(t, rig.Hardened, spec)), "0     100000       1000")

	mapping[0].HostID = 0
	check.Fails(t, run(t, rig.Hardened, spec), "the engine's user namespace maps that root")
}

func TestLargeIDsOfTheImageAndOfATmpfsAreMapped(t *testing.T) {
	private(t)
	image := t.TempDir()
	check.NoError(t, rig.MakeRoot(image, true))
	const accounts = `cd "$0"; mv etc/passwd accounts; ln -s /accounts etc/passwd
		printf 'dev:x:1234567:1234568::/:/bin/sh\nnone:x:4294967295:-1::/:\n' >>accounts
		echo team:x:7654321: >>etc/group`
	check.OK(t, rig.Run("sh", "-ec", accounts, image))
	spec := rig.NewSpec(image, "sh", "-ec", "cd /srv; touch f; chown dev:team f; stat -c %u:%g . f; su dev -c 'id -g'")
	spec.Mounts = append(spec.Mounts, specs.Mount{
		Type: "tmpfs", Source: "tmpfs", Destination: "/srv", Options: []string{"uid=200000", "gid=300000"},
	})
	seen := runsAsUnderRunc(t, spec)
	check.Equal(t, "owners", seen, "200000:300000\n1234567:7654321\n1234568")
}

func TestALackingIDIsNamedWithItsFix(t *testing.T) {
	private(t)
	volume := t.TempDir()
	check.NoError(t, os.Chown(volume, 200000, 200000))
	const fix = "--group-add 200000"
	for _, groups := range [][]uint32{nil, {200000}} {
		spec := idle()
		spec.Process.User.AdditionalGids = groups
		first := start(t, rig.Hardened, spec)
		exec := rig.Run(rig.Hardened, "exec", "--user", "200000", first.id, "id", "-u")
		second := start(t, rig.Hardened, inPod(bind(idle(), volume, "/srv"), first, "pid"))
		owner := rig.Run(rig.Hardened, "exec", second.id, "stat", "-c", "%u", "/srv")
		if groups == nil {
			check.Fails(t, exec, "refused the user or group 200000", fix)
			check.Prints(t, owner, "65534")
			why := rig.Run(rig.Hardened, "why", "--changes", second.id)
			check.Contains(t, why.Stdout, "the volume at /srv as nobody", fix)
		} else {
			check.Prints(t, exec, "200000")
			check.Prints(t, owner, "200000")
		}
	}
}

func TestALargeIDHasItsFiles(t *testing.T) {
	private(t)
	spec := shell("id; cat /srv/large; stat -c %u:%g /srv/large")
	spec.Process.User = specs.User{UID: 1234567, GID: 7654321, AdditionalGids: []uint32{50, 1000680000}}
	seen := runsAsUnderRunc(t, spec)
	check.Contains(t, seen, "1000680000", "1234567:7654321")

	home := t.TempDir()
	check.NoError(t, os.Chown(home, 200000, 300000))
	volume := bind(shell("cd /srv && touch file && chown 200000:300000 file && stat -c %u:%g . file"), home, "/srv")
	check.Prints(t, run(t, rig.Hardened, volume), "200000:300000\n200000:300000")

	// An owner that the namespace lacks is a stranger, whose file is no different from another's.
	check.OK(t, rig.Run("sh", "-ec", `cd "$0"; touch open gone; chmod 666 open; chown 400000:400000 open gone`, home))
	volume.Process.Args[2] = "cd /srv && echo more >open && rm gone && stat -c %u open"
	check.Prints(t, run(t, rig.Hardened, volume), "65534")
	check.Prints(t, rig.Run("stat", "-c", "%u %s", home+"/open"), "400000 5")

	const spares = rangeSize - 65536
	spec = shell("id -G | wc -w")
	for i := range uint32(spares) {
		spec.Process.User.AdditionalGids = append(spec.Process.User.AdditionalGids, 2000000000+2000000*i)
	}
	check.Contains(t, check.OK(t, run(t, rig.Hardened, spec)), fmt.Sprint(spares+1))
	spec.Process.User.AdditionalGids = append(spec.Process.User.AdditionalGids, 2140000000)
	check.Fails(t, run(t, rig.Hardened, spec), "the user or group 2140000000")
}
