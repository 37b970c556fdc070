package integration

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

func TestTheKubeletsExclusiveCPUsAndSwapReachTheKernel(t *testing.T) {
	spec := shell(readLimits)
	spec.Linux.Resources.CPU = &specs.LinuxCPU{Cpus: "0-1", Quota: new(int64(-1)), Shares: new(uint64(2048))}
	spec.Linux.Resources.Memory = &specs.LinuxMemory{Limit: new(int64(64 << 20)), Swap: new(int64(64 << 20))}
	spec.Linux.Resources.Unified = map[string]string{"memory.swap.max": "104857600"}
	result, _ := run(t, spec, config(t, "profiles.default = { limits.cpus = 1, ceilings.swap = '1g' }")...)
	check.Prints(t, result, fmt.Sprint(64<<20, 164<<20, 200_000, 1024))
	result, _ = run(t, spec, config(t, "profiles.default.ceilings.cpus = 1")...)
	check.Fails(t, result, "ceilings.cpus is 1")
}

func TestCommandLinesAreTakenAsRuncTakesThem(t *testing.T) {
	state, bundle := t.TempDir(), bundleOf(t, probe("wait"))
	for _, runtime := range []string{rig.Runc, rig.Hardened} {
		id := check.UniqueName("c")
		run := func(line string) rig.Result {
			return rig.Run(runtime, strings.Fields(strings.NewReplacer("ROOT", "--root "+state, "ID", id).Replace(line))...)
		}
		t.Cleanup(func() { run("ROOT delete --force ID") })
		check.OK(t, run("run ID ROOT -d -b /nowhere --bundle "+bundle))
		check.Prints(t, run("list ROOT -q"), id)
		check.Contains(t, check.OK(t, run("exec ROOT -e A=1 --env B=2 ID env")), "A=1", "B=2")
		for _, line := range []string{
			"state ID ROOT --log-format=json", "ps ROOT ID -- -ef", "kill ROOT ID CONT", "--rootless=FALSE ROOT state ID",
			"--systemd-cgroup --cgroup-manager=systemd ROOT list",
		} {
			check.OK(t, run(line))
		}
		check.Fails(t, run("--systemd-cgroup --cgroup-manager=cgroupfs list"), "conflicts with --cgroup-manager=cgroupfs")
		check.Fails(t, run("--root / list"), "should not be set to /")
		check.OK(t, run("delete ID --force ROOT"))
	}
}

func filtered(spec *specs.Spec, rules ...specs.LinuxSyscall) *specs.Spec {
	spec.Process.NoNewPrivileges = true
	spec.Linux.Seccomp = &specs.LinuxSeccomp{DefaultAction: specs.ActAllow, Syscalls: rules}
	return spec
}

func TestAFilterThatRuncRejectsIsRejected(t *testing.T) {
	for want, spoil := range map[string]func(*specs.LinuxSeccomp){
		"errnoRet is only supported": func(f *specs.LinuxSeccomp) { f.Syscalls[0].ErrnoRet = new(uint(1)) },
		"rrnoRet is only supported":  func(f *specs.LinuxSeccomp) { f.DefaultErrnoRet = new(uint(1)) },
		"not a valid arch":           func(f *specs.LinuxSeccomp) { f.Architectures = []specs.Arch{"SCMP_ARCH_Z80"} },
		"not a valid syscall":        func(f *specs.LinuxSeccomp) { f.Syscalls[0].Names = []string{""} },
	} {
		spec := filtered(shell("true"), specs.LinuxSyscall{Names: []string{"sync"}, Action: specs.ActKill})
		spoil(spec.Linux.Seccomp)
		check.Fails(t, control(t, spec), want)
		result, _ := run(t, spec)
		check.Fails(t, result, want)
	}
}

func TestAFilterThatStopsInitEndsTheContainerWithAReason(t *testing.T) {
	startUnder := func(rule specs.LinuxSyscall) (rig.Result, string) {
		id := newID(t, rig.Hardened)
		return hardened("run", "--detach", "--bundle", bundleOf(t, filtered(shell("true"), rule)), id), id
	}
	for _, action := range []specs.LinuxSeccompAction{specs.ActKill, specs.ActKillProcess, specs.ActTrap, specs.ActErrno} {
		result, id := startUnder(specs.LinuxSyscall{Names: []string{"execve"}, Action: action})
		check.Fails(t, result, "execve with "+string(action))
		check.Contains(t, check.Must(rig.Why(id))(t).Reason, "execve")
	}
	for name := range strings.FieldsSeq("write read recvfrom close openat fstat fstatfs getdents64") {
		rule := specs.LinuxSyscall{Names: []string{name}, Action: specs.ActErrno, ErrnoRet: new(uint(unix.ENOSYS))}
		if name != "read" && name != "recvfrom" { // runc has no listener to hand over
			check.Fails(t, control(t, filtered(shell("true"), rule)))
		}
		result, _ := startUnder(rule)
		check.Fails(t, result, "answers "+name)
	}

	// Whether a condition holds shows only when the call is made.
	always := []specs.LinuxSeccompArg{{Index: 0, Op: specs.OpNotEqual, Value: 0}}
	_, id := startUnder(specs.LinuxSyscall{Names: []string{"execve"}, Action: specs.ActKill, Args: always})
	check.Contains(t, check.Verdict(t, id, record.Signaled).Reason, "a filter forbids")
	check.OK(t, hardened("delete", id))
	// These come during the create, which may or may not have finished by then.
	for _, name := range []string{"write", "close", "fstatfs", "openat"} {
		_, id := startUnder(specs.LinuxSyscall{Names: []string{name}, Action: specs.ActKill, Args: always})
		check.Eventually(t, "filter", func() string { return check.Must(rig.Why(id))(t).Reason })
		check.OK(t, hardened("delete", "--force", id))
	}
}
