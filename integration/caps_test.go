package integration

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func TestTasksAndDescriptorsAreCapped(t *testing.T) {
	tight := config(t, "[profiles.default.limits]\nopen_files = 100")
	for args, want := range map[string]string{"fork 1100": "EAGAIN", "fork 900": "ok", "open 200": "EMFILE", "open 50": "ok"} {
		spec := probe(args)
		spec.Process.Rlimits = nil
		check.Prints(t, control(t, spec), "ok")
		result, _ := run(t, spec, tight...)
		check.Prints(t, result, want)
	}
}

func TestCPUIsCapped(t *testing.T) {
	// The kernel's count of the periods in which it held the container back does not depend on how busy the machine is.
	spec := shell("probe spin 2 1500; cat /sys/fs/cgroup/cpu.stat /sys/fs/cgroup/cpu/cpu.stat 2>/dev/null | awk '/nr_throttled/ { print $2 }'")
	check.Equal(t, "the control's throttled periods", strings.Fields(check.OK(t, control(t, spec)))[2], "0")
	result, _ := run(t, spec, config(t, "[profiles.default.limits]\ncpus = 0.1")...)
	fields := strings.Fields(check.OK(t, result))
	if used := check.Must(strconv.ParseFloat(fields[0], 64))(t); used > 0.2 || fields[2] == "0" {
		t.Errorf("used %v CPUs, and was throttled in %s periods", used, fields[2])
	}
}

func TestMemoryVerdictFollowsWhatEndedTheContainer(t *testing.T) {
	small := config(t, "[profiles.default.limits]\nmemory = '48m'")
	for script, want := range map[string]record.Verdict{
		"exec probe allocate 100":                                   record.MemoryExceeded,
		"probe allocate 100 || exit 1":                              record.MemoryExceeded,
		"dd if=/dev/zero of=/tmp/f bs=1M count=100":                 record.MemoryExceeded,
		"probe allocate 100; true":                                  record.Exited,
		"probe allocate 16; exit 137":                               record.Exited,
		"dd if=/dev/zero of=/root/cache bs=1M count=100 conv=fsync": record.Exited, // page cache is not exhaustion
	} {
		t.Run(script, func(t *testing.T) {
			_, id := run(t, binding(shell(script), t.TempDir(), "/root"), small...)
			check.Verdict(t, id, want)
		})
	}
}

func TestAnnotationsAskWithinTheCeilings(t *testing.T) {
	spec := shell(readLimits)
	spec.Annotations = map[string]string{"hardened.limits.memory": "100 MiB", "hardened.limits.cpus": "250m", "hardened.limits.tasks": "64"}
	result, _ := run(t, spec)
	check.Prints(t, result, "104857600 104857600 25000 64")
	spec.Annotations["hardened.limits.memory"] = "4TiB"
	result, _ = run(t, spec)
	check.Fails(t, result, "refused memory of 4TiB")
}

func TestUsageIsReported(t *testing.T) {
	_, id := run(t, binding(shell("probe allocate 40; probe spin 1 300; dd if=/dev/zero of=/root/f bs=1M count=8 conv=fsync"), t.TempDir(), "/root"))
	if u := check.Verdict(t, id, record.Exited).Usage; u.WallMS < 300 || u.CPUMS < 1 || u.MemoryPeakBytes < 40<<20 || u.DiskWrittenBytes < 8<<20 {
		t.Errorf("%+v", u)
	}
}

func TestSetuidProgramsGainNothing(t *testing.T) {
	dir := t.TempDir()
	program := filepath.Join(dir, "probe")
	check.NoError(t, rig.CopyProgram(rig.Probe, program))
	check.NoError(t, os.Chmod(program, 0o755|os.ModeSetuid))
	spec := binding(rig.NewSpec(root, "sh", "-c", "/tmp/probe call setuid 0"), program, "/tmp/probe")
	spec.Process.User = specs.User{UID: 1000}
	check.Prints(t, control(t, spec), "ok")
	result, _ := run(t, spec)
	check.Prints(t, result, rig.ByProfile("EPERM", "ok")) // workspace permits it, and its root is not the node's
}
