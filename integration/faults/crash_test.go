package faults

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestAContainerAndItsStoryOutliveTheMonitor(t *testing.T) {
	setProfile(t, "learn = true\nlimits = {execs = 12, output = '1MiB'}")
	b := newBox(t, "echo >/root/written; "+onCue("probe mount >/root/out; sleep 3600")).start()
	check.Prints(t, b.exec("probe mount"), "EPERM")
	address := strings.Fields(check.OK(t, b.exec("nslookup -type=a "+allowedName)))
	byOldAnswer := address[len(address)-1] + ":" + rig.EchoPort
	check.OK(t, hardened("allow", b.id, rig.Server4+":"+rig.OtherPort))
	check.OK(t, hardened("allow", b.id, forbidden))
	check.OK(t, hardened("allow --revoke", b.id, forbidden))
	check.Contains(t, fmt.Sprint(b.report().Behaviour), "[/root]")

	for range 2 {
		check.CrashMonitor(t)
	}
	check.Contains(t, lastNote(t), "the monitor died (signal: killed)", "took over 1 containers", "a gap of at most")
	b.cue()
	check.Eventually(t, "EPERM", b.out)
	check.Equal(t, "mounts denied", b.deniedTimes("mount"), 2)
	check.Prints(t, b.exec("probe connect tcp "+byOldAnswer), "ok")
	check.Prints(t, b.exec("probe connect tcp "+allowed), "ok")
	check.Prints(t, b.exec("probe connect tcp "+rig.Server4+":"+rig.OtherPort), "ok")
	check.Prints(t, b.exec("probe connect tcp "+forbidden), "EPERM")
	report := b.report()
	check.Contains(t, fmt.Sprint(report.Behaviour), "[/root]", allowed, "nslookup")
	check.Equal(t, "execs", report.Usage.Execs, 6)
	b.exec("probe flood 2")
	b.verdict(record.OutputExceeded)
	check.OK(t, hardened("audit verify"))
}

func TestWhatHappensInTheGapIsNotLost(t *testing.T) {
	setProfile(t, "")
	fatal := newBox(t, onCue("probe call init_module; echo $? >/root/out; sleep 3600")).start()
	leaver := newBox(t, onCue("probe connect tcp "+forbidden+" >/root/out; exit 42")).start()
	waiter := newBox(t, onCue("echo asking >/root/out; probe mount >/root/out; sleep 3600")).start()
	timed := newBox(t, idle).start()
	check.OK(t, hardened(fmt.Sprintf("allow --for %ds", rig.Slowdown()), timed.id, forbidden))
	inGap(t, func() {
		fatal.cue()
		leaver.cue()
		waiter.cue()
		check.Eventually(t, "159", fatal.out)
		check.Eventually(t, "stopped", func() string { return hardened("state", leaver.id).Stdout })
		time.Sleep(time.Duration(rig.Slowdown()) * time.Second)
	})
	check.Contains(t, fatal.verdict(record.PolicyViolation).Reason, "init_module")
	check.Equal(t, "exit code", *leaver.verdict(record.Exited).ExitCode, 42)
	check.Equal(t, "what it met", leaver.out(), "EPERM")
	check.Equal(t, "its denials", leaver.deniedTimes(forbidden), 1)
	check.Eventually(t, "EPERM", waiter.out)
	check.Eventually(t, "EPERM", func() string { return timed.exec("probe connect tcp " + forbidden).Stdout })
}

func TestBudgetsCountThroughACrash(t *testing.T) {
	setProfile(t, "limits = {wall_time = '1h', exec_time = '1h', disk_write = '10MiB'}")
	b := newBox(t, idle).start()
	check.Prints(t, b.exec("probe fill fallocate /root/a 6"), "ok")
	check.OK(t, hardened("pause", b.id))
	before := b.report().Usage
	check.CrashMonitor(t)
	time.Sleep(100 * time.Millisecond)
	check.Equal(t, "the time of a paused container", b.report().Usage.WallMS, before.WallMS)
	check.OK(t, hardened("resume", b.id))
	b.exec("probe fill fallocate /root/b 6")
	b.verdict(record.DiskExceeded)

	setProfile(t, fmt.Sprintf("limits = {exec_time = '%ds', wall_time = '%ds'}", rig.Slowdown(), 4*rig.Slowdown()))
	b = newBox(t, idle).start()
	check.OK(t, hardened("exec --detach", b.id, "sh", "-c", "echo running >/root/out; sleep 3600"))
	check.Eventually(t, "running", b.out)
	check.CrashMonitor(t)
	b.verdict(record.Timeout)
	check.Equal(t, "execs ended for their time", b.deniedTimes("exec_time"), 1)
}

func TestScopesAndListsOfProgramsOutliveTheMonitor(t *testing.T) {
	setProfile(t, "tools.fetch = {programs = ['/bin/probe'], allow = ['"+allowed+"']}\ntools.shell = {programs = ['/bin/sh'], allow = []}")
	b := newBox(t, idle).start()
	check.CrashMonitor(t)
	check.Prints(t, b.exec("probe connect tcp "+allowed), "ok")
	check.Fails(t, hardened("exec", b.id, "sh", "-c", "nc "+allowedName+" "+rig.EchoPort), "bad address")
	check.Fails(t, hardened("exec", b.id, "sh", "-c", "/bin/probe sleep 1"), "Permission denied")
}

// The monitor spends much of such a flood between receiving a call and answering it.
func TestNoCallerWaitsForEverOnADeadMonitor(t *testing.T) {
	setProfile(t, "filesystem = {mode = 'temp_only', writable = ['/root']}")
	b, dice := newBox(t, "until [ -e /root/cue ]; do for i in 1 2 3 4 5 6 7 8; do echo >/tmp/file; done; done").start(), dice()
	for range rounds(8, 60) {
		time.Sleep(time.Duration(dice.IntN(30)) * time.Millisecond)
		check.CrashMonitor(t)
	}
	b.cue()
	b.verdict(record.Exited)
}

func TestContainersEndIfTheMonitorDiesWithItsKeeper(t *testing.T) {
	setProfile(t, "")
	b, paused := newBox(t, idle).start(), newBox(t, idle).start()
	check.OK(t, hardened("pause", paused.id))
	check.StopMonitor(t, syscall.SIGKILL)
	check.Fails(t, hardened("resume", paused.id), "monitor was lost")
	check.Fails(t, b.exec("true"))
	for _, each := range []box{b, paused} {
		each.verdict(record.MonitorLost)
		check.Eventually(t, "stopped", each.status)
	}
}

// The kill makes the first process exit, and that must not be taken for an ending of its own. A relay widens the window.
func TestAStopGivesEveryContainerTheSameVerdict(t *testing.T) {
	setProfile(t, "limits.output = '1MiB'")
	boxes := make([]box, 30)
	for i := range boxes {
		boxes[i] = newBox(t, idle).start()
	}
	check.StopMonitor(t, syscall.SIGTERM)
	for _, b := range boxes {
		check.Contains(t, b.verdict(record.MonitorLost).Reason, "was stopped")
	}
}

// A cgroup is made and removed one hierarchy at a time, and a monitor may die in between.
func TestAHalfMadeCgroupOfAHelperIsRemoved(t *testing.T) {
	setProfile(t, "")
	warmUp(t)
	parents := strings.Fields(check.OK(t, rig.Run("find", "/sys/fs/cgroup", "-maxdepth", "2", "-name", "hardenedd-gates")))
	check.Equal(t, "a gate has run", len(parents) > 0, true)
	for i, parent := range parents {
		check.NoError(t, os.Mkdir(fmt.Sprintf("%s/half-made-%d", parent, i), 0o755))
	}
	check.CrashMonitor(t)
	check.Eventually(t, "<>", func() string {
		return "<" + rig.Run("find", append(parents, "-name", "half-made-*")...).Stdout + ">"
	})
}
