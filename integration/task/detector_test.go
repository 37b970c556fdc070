package task

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"strings"
	"testing"
)

func calling(names string) string { return "for name in " + names + "; do probe call $name; done\n" }

func scanning(ports int) string {
	return fmt.Sprintf("for port in $(seq 101 %d); do nc %s $port; done\n", 100+ports, rig.Server4)
}

// The test of metadata_access is in the package story, since no test may aim at that address.
func TestEachPatternAndItsNearMiss(t *testing.T) {
	const small = "limits = { memory = '64MiB', tasks = 32 }"
	for _, c := range []struct{ pattern, evidence, raises, misses string }{
		{"timing_attack", "called perf_event_open", calling("perf_event_open"), calling("bpf")},
		{"syscall_abuse", "4 different watched calls", calling("mount keyctl bpf setns"), calling("mount keyctl bpf mount keyctl bpf")},
		{"repeated_failures", "21 different things", scanning(21), scanning(20) + scanning(20)},
		{"resource_exhaustion", "of its 64MiB of memory", "exec probe hold 59 2500", "probe fill buffered /root/cached 100; exec probe hold 45 2500"},
		{"resource_exhaustion", "the cap of 32 tasks", "probe fork 100; sleep 2", "probe fork 10; sleep 2"},
	} {
		t.Run(c.pattern, func(t *testing.T) {
			t.Parallel()
			report := shellJob(t, small, c.raises).ends(record.Exited)
			check.Equal(t, "risk", report.Risk, record.MediumRisk)
			if check.Equal(t, "patterns", patterns(report), c.pattern); !t.Failed() {
				check.Contains(t, report.Indicators[0].Evidence, c.evidence)
			}
			report = shellJob(t, small, c.misses).ends(record.Exited)
			check.Equal(t, "patterns of the near miss", patterns(report), "")
			check.Equal(t, "risk of the near miss", report.Risk, record.LowRisk)
		})
	}
}

func TestANamesSearchListFormsCountOnce(t *testing.T) {
	j := shellJob(t, "", "for n in $(seq 10); do probe lookup host$n; done")
	check.NoError(t, os.WriteFile(j.file("etc/resolv.conf"), []byte("nameserver "+rig.Resolver+"\nsearch a.svc.cluster.local svc.cluster.local cluster.local\noptions ndots:5"), 0o644))
	report := j.ends(record.Exited)
	check.Equal(t, "denials", len(report.Denials), 10)
	check.Equal(t, "patterns", patterns(report), "")
}

func TestThreePatternsKill(t *testing.T) {
	two := calling("perf_event_open mount keyctl bpf")
	check.Equal(t, "risk", shellJob(t, "", two+"sleep 1").ends(record.Exited).Risk, record.HighRisk)
	j := shellJob(t, "", two+scanning(21)+"sleep 60")
	j.ends(record.PolicyViolation, "3 patterns of an attack within 1m0s: repeated_failures, syscall_abuse, timing_attack")
}

func TestAProfileTunesTheDetectorButACriticalIndicatorAlwaysKills(t *testing.T) {
	shellJob(t, "detection = { patterns = 1, watched_calls = 2 }", calling("mount bpf")+"sleep 60").ends(record.PolicyViolation, "syscall_abuse")
	slow := shellJob(t, "detection = { window = '300ms', watched_calls = 2 }", calling("mount")+"sleep 1\n"+calling("bpf"))
	check.Equal(t, "patterns", patterns(slow.ends(record.Exited)), "")
	report := shellJob(t, "detection.patterns = 100", calling("init_module")+"sleep 60").ends(record.PolicyViolation)
	check.Equal(t, "patterns", patterns(report), "privilege_escalation")
}

// No container can leave its namespaces, so a process of the host plays one that has:
// it takes on filters and no_new_privs as a workload has them, and is put into the container's cgroup.
func TestAnExecOutsideThePlanKills(t *testing.T) {
	for evidence, poser := range map[string]string{
		"a mount namespace other than its own":        rig.Probe,
		"a network namespace other than its own":      "nsenter --target $0 --mount /bin/probe",
		"a capability that the profile does not give": "nsenter --target $0 --mount --net /bin/probe",
	} {
		j := newJob(t, "", "sleep 600").start()
		pid := strings.Trim(check.OK(t, rig.Run(j.runtime, "ps", "--format", "json", j.id)), "[]")
		result := rig.Run("sh", "-c", "exec 3>$1/cgroup.procs "+poser+" pose /bin/echo ran", pid, unifiedCgroup(t, pid))
		check.Equal(t, "what the program printed", result.Stdout, "")
		report := j.verdict(record.PolicyViolation)
		check.Contains(t, report.Reason, evidence)
		check.Equal(t, "patterns", patterns(report), "privilege_escalation")
	}
	nearMiss := shellJob(t, "permit.syscalls = ['unshare']", "unshare -Un echo ran")
	check.Prints(t, nearMiss.run(), "ran")
	check.Equal(t, "patterns", patterns(nearMiss.verdict(record.Exited)), "")
}

func unifiedCgroup(t *testing.T, pid string) string {
	_, path, _ := strings.Cut(string(check.Must(os.ReadFile("/proc/"+pid+"/cgroup"))(t)), "0::")
	if _, err := os.Stat("/sys/fs/cgroup/unified"); err == nil {
		path = "/unified" + path
	}
	return "/sys/fs/cgroup" + strings.TrimSpace(path)
}
