package integration

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// These hooks do as NVIDIA's does, with tun in place of a GPU. Opening it has no effect.
const (
	findInit  = `pid=$(sed 's/.*"pid": *\([0-9]*\).*/\1/'); `
	opensTun  = "(: <$0) 2>/dev/null && echo opened || echo denied"
	permitTun = "profiles.default.permit.devices = ['/dev/net/tun']"
	// runc allows tun to every container, and hardened to none, so the rule is what makes the difference.
	allowTunV1 = `echo 'c 10:200 rw' >/sys/fs/cgroup/devices$(sed -n 's/^[0-9]*:devices://p' /proc/$pid/cgroup)/devices.allow; `
)

func hookOf(script string) []specs.Hook {
	return []specs.Hook{{Path: "/bin/sh", Args: []string{"sh", "-ec", findInit + script}, Env: []string{"PATH=/usr/bin:/bin"}}}
}

// allowTun is for a hook. Under cgroup v2 it runs this program, to change the container's BPF programs.
func allowTun() string {
	if !cgroups.IsCgroup2UnifiedMode() {
		return allowTunV1
	}
	self, _ := os.Executable()
	return cgroupVariable + "=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/$pid/cgroup) " + self + "; "
}

const cgroupVariable = "HARDENED_TEST_HOOK_CGROUP"

func init() {
	if cgroup := os.Getenv(cgroupVariable); cgroup != "" {
		rig.OrExit(detachDevicePrograms(cgroup))
		os.Exit(0)
	}
}

func detachDevicePrograms(cgroup string) error {
	target, err := unix.Open(cgroup, unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	attached, err := link.QueryPrograms(link.QueryOptions{Target: target, Attach: ebpf.AttachCGroupDevice})
	if err != nil {
		return err
	}
	for _, each := range attached.Programs {
		program, err := ebpf.NewProgramFromID(each.ID)
		if err == nil {
			err = link.RawDetachProgram(link.RawDetachProgramOptions{Target: target, Program: program, Attach: ebpf.AttachCGroupDevice})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func TestADeviceThatAHookAddsNeedsAPermit(t *testing.T) {
	mknod := "mknod /proc/$pid/root" + root + "/dev/gpu c 10 200"
	// Like a GPU's node, anyone may open it.
	nodes := mounted(t, "tmpfs", "tmpfs", 0, "")
	check.NoError(t, os.Chmod(filepath.Dir(filepath.Dir(nodes)), 0o755))
	check.NoError(t, unix.Mknod(nodes+"/tun", unix.S_IFCHR|0o666, int(unix.Mkdev(10, 200))))
	bind := "touch " + root + "/tmp/gpu; mount --bind " + nodes + "/tun " + root + "/tmp/gpu"
	for name, c := range map[string]struct {
		node  string
		hooks specs.Hooks
	}{
		"prestart":      {"/dev/gpu", specs.Hooks{Prestart: hookOf(allowTun() + mknod)}}, //nolint:staticcheck // engines use it
		"createRuntime": {"/dev/gpu", specs.Hooks{CreateRuntime: hookOf(allowTun() + mknod)}},
		"a bind":        {"/tmp/gpu", specs.Hooks{CreateRuntime: hookOf(allowTun()), CreateContainer: hookOf(bind)}},
	} {
		t.Run(name, func(t *testing.T) {
			spec := shell(opensTun)
			spec.Process.Args, spec.Hooks = append(spec.Process.Args, c.node), &c.hooks
			check.Prints(t, control(t, spec), "opened")
			result, id := run(t, spec)
			if rig.IsUnderWorkspace && c.node == "/dev/gpu" {
				check.Fails(t, result, "mknod") // the kernel allows no node in a user namespace's /dev
				return
			}
			check.Fails(t, result, "/dev/net/tun (c 10:200) that a hook added")
			check.Contains(t, hardened("why", id).Stdout, `devices = ["/dev/net/tun"]`)
			result, _ = run(t, spec, configFrom(t, result.Stderr)...)
			check.Prints(t, result, "opened")
		})
	}
}

func TestAHooksRuleAloneOpensNoDevice(t *testing.T) {
	volume := mounted(t, "tmpfs", "tmpfs", 0, "")
	check.NoError(t, unix.Mknod(volume+"/tun", unix.S_IFCHR|0o666, int(unix.Mkdev(10, 200))))
	spec := binding(shell("until [ -e /root/ready ]; do sleep 0.05; done; rm /root/ready; "+opensTun+"; : </dev/null"), volume, "/root")
	spec.Process.Args = append(spec.Process.Args, "/root/tun")
	ready := "touch " + volume + "/ready"

	// A permit opens only what the engine or a hook has assigned.
	spec.Hooks = &specs.Hooks{CreateRuntime: hookOf(ready)}
	result, _ := run(t, spec, config(t, permitTun)...)
	check.Prints(t, result, "denied")

	spec.Hooks = &specs.Hooks{CreateRuntime: hookOf(allowTun() + ready)}
	result, _ = run(t, spec, config(t, permitTun)...)
	check.Prints(t, result, "opened")
	result, id := run(t, spec)
	if cgroups.IsCgroup2UnifiedMode() {
		check.Prints(t, result, "denied")
		check.Contains(t, hardened("why", "--changes", id).Stdout, "permit.devices")
		return
	}
	check.Fails(t, result, "/dev/net/tun (c 10:200) that a hook added")

	check.NoError(t, os.Remove(volume+"/ready"))

	// No check sees this one, so the device filter is what denies it.
	spec.Hooks = &specs.Hooks{Poststart: hookOf(allowTun() + ready)}
	result, _ = run(t, spec, config(t, permitTun)...)
	check.Prints(t, result, "opened")
	result, _ = run(t, spec)
	check.Prints(t, result, "denied")
}
