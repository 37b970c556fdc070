package privileges

import (
	"encoding/binary"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

const (
	moreCapabilities = "a capability that the profile does not give"
	// await runs no program.
	await = "echo >/tmp/ready; until [ -e /cue ]; do :; done; "
)

// No container can leave its namespaces, so a process of the host plays one that has.
func TestAnExecOutsideThePlanKills(t *testing.T) {
	const enter = "nsenter --target $0 --mount "
	for _, c := range []struct{ name, evidence, intruder string }{
		{"mounts", "a mount namespace other than its own", rig.Probe},
		{"network", "a network namespace other than its own", enter + "/bin/probe"},
		{"users", "a user namespace other than its own", enter + "--net /bin/probe"},
		{"capabilities", moreCapabilities, enter + "--net --user /bin/probe"},
		{"capabilities by setuid", moreCapabilities, enter + "--net --user --setuid 1000 /bin/sudo"},
	} {
		for takeover, takeOver := range takeovers {
			t.Run(c.name+" "+takeover, func(t *testing.T) {
				j := newJob(t, permit, "exec sleep 600").start()
				takeOver(t)
				script := "exec 3>$1/cgroup.procs " + c.intruder + " intrude /bin/echo ran"
				if result := rig.Run("sh", "-c", script, j.pid(), j.cgroup()); result.Stdout != "" {
					t.Fatalf("the program ran: %v", result)
				}
				j.wasKilledFor(c.evidence)
			})
		}
	}
}

// Here the workload's own processes are outside the plan, since the test takes a capability out of that.
func TestTheWorkloadIsHeldToThePlanBeforeAndAfterSudo(t *testing.T) {
	for when, script := range map[string]string{
		"at sudo":    await + sudo + "/bin/true; sleep 600",
		"after sudo": sudo + "/bin/sh -c '" + await + "/bin/true'; sleep 600",
	} {
		for _, process := range []string{"first", "exec"} {
			for takeover, takeOver := range takeovers {
				t.Run(fmt.Sprint(when, " ", process, " ", takeover), func(t *testing.T) {
					j := newJob(t, permit, map[string]string{"first": script, "exec": "sleep 600"}[process]).start()
					takeOver(t)
					if process == "exec" {
						check.OK(t, rig.Run(rig.Hardened, "exec", "--detach", j.id, "sh", "-c", script))
					}
					j.isKilledOnceOutsideThePlan()
				})
			}
		}
	}
}

// The runtime's init has a parent outside the container. So has an exec's own process, and any sibling that it clones.
func TestNoParentHidesAProcess(t *testing.T) {
	for parent, script := range map[string]string{
		"the engine":        await + "exec " + sudo + "/bin/true",
		"the first process": "(" + await + "exec " + sudo + "/bin/true) &",
	} {
		t.Run(parent, func(t *testing.T) {
			j := newJob(t, permit, "exec sleep 600").start()
			check.OK(t, rig.Run(rig.Hardened, "exec", "--detach", j.id, "sh", "-c", script))
			j.isKilledOnceOutsideThePlan()
		})
	}
}

// The runtime's init begins in the container's cgroup, with the host's namespaces and its caller's filters.
func TestTheRuntimeIsNotTakenForTheWorkload(t *testing.T) {
	j := newJob(t, permit, "sleep 600").start()
	command := strings.Fields(rig.Hardened + " exec " + j.id + " " + sudo + "/bin/id -u")
	check.Prints(t, rig.Run(command[0], command[1:]...), "0")
	check.Prints(t, rig.Run(rig.Probe, append([]string{"filtered"}, command...)...), "0")
	j.isClean(record.Running)
}

// isKilledOnceOutsideThePlan is for a job with a script that has await in it.
func (j *job) isKilledOnceOutsideThePlan() {
	j.t.Helper()
	check.NoError(j.t, rig.Await(func() error { return j.exec("test -e /tmp/ready").Err() }))
	j.isClean(record.Running)
	j.takeFromPlan(unix.CAP_KILL)
	check.NoError(j.t, os.WriteFile(j.file("cue"), nil, 0o644))
	j.wasKilledFor(moreCapabilities)
}

func (j *job) wasKilledFor(evidence string) {
	j.t.Helper()
	report := j.verdict(record.PolicyViolation)
	check.Contains(j.t, report.Reason, evidence)
	check.Contains(j.t, fmt.Sprint(report.Indicators), "privilege_escalation")
}

// pid is that of one of the container's processes.
func (j *job) pid() string {
	all := check.OK(j.t, rig.Run(rig.Hardened, "ps", "--format", "json", j.id))
	first, _, _ := strings.Cut(strings.Trim(all, "[]"), ",")
	return first
}

func (j *job) cgroup() string {
	_, path, _ := strings.Cut(string(check.Must(os.ReadFile("/proc/"+j.pid()+"/cgroup"))(j.t)), "0::")
	if _, err := os.Stat("/sys/fs/cgroup/unified"); err == nil {
		path = "/unified" + path
	}
	return "/sys/fs/cgroup" + strings.TrimSpace(path)
}

// takeFromPlan edits the kernel's record of the container, which begins with the capabilities that it may have.
func (j *job) takeFromPlan(capability int) {
	var cgroup unix.Stat_t
	check.NoError(j.t, unix.Stat(j.cgroup(), &cgroup))
	containers := monitorsMap(j.t, "containers")
	defer containers.Close()
	state := check.Must(containers.LookupBytes(cgroup.Ino))(j.t)
	binary.NativeEndian.PutUint64(state, binary.NativeEndian.Uint64(state)&^(1<<capability))
	check.NoError(j.t, containers.Update(cgroup.Ino, state, ebpf.UpdateExist))
}

// monitorsMap goes by the monitor's descriptors, since other private hosts have maps of the same name.
func monitorsMap(t *testing.T, name string) *ebpf.Map {
	for _, file := range check.Must(filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", rig.MonitorPID())))(t) {
		var id ebpf.MapID
		info, _ := os.ReadFile(file)
		_, field, _ := strings.Cut(string(info), "map_id:")
		if _, err := fmt.Sscan(field, &id); err != nil {
			continue
		}
		found := check.Must(ebpf.NewMapFromID(id))(t)
		if check.Must(found.Info())(t).Name == name {
			return found
		}
		_ = found.Close()
	}
	t.Fatalf("the monitor has no map %s", name)
	return nil
}
