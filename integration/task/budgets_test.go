package task

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func TestWallTime(t *testing.T) {
	const profile = `limits.wall_time = "500ms"`
	report := newJob(t, profile, "sleep 60").ends(record.Timeout, "limits.wall_time is 500ms")
	atLeast(t, "wall time", report.Usage.WallMS, 500)
	check.Equal(t, "exit code", *report.ExitCode, 137)
	check.Contains(t, report.Hint, `for more, set wall_time = "1s" under [profiles.default.limits] in /`, "/config.toml")
	newJob(t, "", "sleep 1").ends(record.Exited)

	newJob(t, "", "sleep 60").annotated("hardened.limits.wall_time", "0.2 sec").ends(record.Timeout, "200ms")
	for _, asked := range []string{"1s", "none"} {
		check.Fails(t, newJob(t, profile, "true").annotated("hardened.limits.wall_time", asked).run(), "ceilings.wall_time is 500ms")
	}
}

func TestTimeSpentPausedOrWaitingToStartDoesNotCount(t *testing.T) {
	budget := rig.Patience() / 45
	j := newJob(t, "limits.wall_time = '"+budget.String()+"'", "sleep 600")
	j.create()
	time.Sleep(budget)
	check.OK(t, j.do("start"))
	check.OK(t, j.do("pause"))
	before := j.verdict(record.Running)
	time.Sleep(budget)
	check.Equal(t, "wall time", j.verdict(record.Running).Usage.WallMS, before.Usage.WallMS)
	check.Equal(t, "reason", before.Reason, "paused")
	check.OK(t, j.do("resume"))
	j.verdict(record.Timeout)
}

func TestCPUTimeIsOfTheWholeContainer(t *testing.T) {
	const profile = `limits.cpu_time = "1500ms"`
	report := shellJob(t, profile, "for i in $(seq 600); do probe spin 1 100; done").ends(record.CPUExceeded, "limits.cpu_time is 1.5s")
	atLeast(t, "CPU time", report.Usage.CPUMS, 1500)
	newJob(t, profile, "sleep 2").ends(record.Exited)
}

func TestExecsDoNotPutOffTheMonitorsLook(t *testing.T) {
	j := shellJob(t, "limits = { cpu_time = '2s', exec_time = '1h' }", "while :; do :; done").start()
	for deadline := time.Now().Add(rig.Patience()); j.exec("true").Code == 0; {
		if time.Now().After(deadline) {
			t.Fatal("the container still runs")
		}
	}
	j.verdict(record.CPUExceeded)
}

func TestNoExecRunsBeforeItsBudgets(t *testing.T) {
	check.OK(t, newJob(t, "", "sleep 600").create().exec("true"))
	check.Fails(t, newJob(t, `limits.wall_time = "1h"`, "sleep 600").create().exec("true"), "refused an exec before the start")
}

func TestDiskWrite(t *testing.T) {
	const profile = `limits.disk_write = "8MiB"`
	for _, how := range []string{"buffered", "direct", "fallocate"} {
		t.Run(how, func(t *testing.T) {
			within := newJob(t, profile, "probe fill "+how+" /root/file 4").ends(record.Exited)
			if written := within.Usage.DiskWrittenBytes; written < 4<<20 || written > 6<<20 { // a sync by anyone has some pages dirtied twice
				t.Errorf("4 MiB count as %d bytes", written)
			}
			j := newJob(t, profile, "probe survive fill "+how+" /data/file 64")
			volume := j.volume("/data")
			atLeast(t, "bytes", j.ends(record.DiskExceeded, "limits.disk_write is 8MiB").Usage.DiskWrittenBytes, 8<<20)
			if how == "fallocate" {
				check.Equal(t, "size", check.Must(os.Stat(volume+"/file"))(t).Size(), 0)
			}
		})
	}
	t.Run("by a process that lives on", func(t *testing.T) {
		shellJob(t, profile, "i=0; line=$(printf %1000s); while [ $((i+=1)) -lt 20000 ]; do echo \"$line\"; done >/root/file; sleep 60").ends(record.DiskExceeded)
	})
	t.Run("by execs", func(t *testing.T) {
		j := newJob(t, `limits.disk_write = "1GiB"`, "sleep 600").start()
		for range 20 {
			check.OK(t, j.exec("probe fill fallocate /root/file 8"))
		}
		atLeast(t, "bytes", j.verdict(record.Running).Usage.DiskWrittenBytes, 20*8<<20)
	})
	t.Run("by ioctl", func(t *testing.T) {
		check.Prints(t, newJob(t, "", "probe fill ioctl /root/file 16").run(), "ok")
		check.Prints(t, newJob(t, profile, "probe fill ioctl /root/file 16").run(), "ENOTTY")
	})
}

func TestScratchIsOneBudget(t *testing.T) {
	const script = "for dir in /tmp /var/tmp /dev/shm; do mkdir -p $dir; probe fill buffered $dir/$(echo $dir | tr / _) 3; done"
	check.Prints(t, shellJob(t, "", script).run(), "ok\nok\nok")
	j := shellJob(t, `limits.scratch = "8MiB"`, script)
	check.Prints(t, j.run(), "ok\nok\nENOSPC")
	check.Equal(t, "files on the disk", len(check.Must(os.ReadDir(j.file("tmp")))(t)), 0)
}

func TestTheScratchFoldersAreApart(t *testing.T) {
	const profile, script = `limits.scratch = "8MiB"`, "echo kept >/tmp/a; mv /tmp/a /var/tmp/a; rm -rf /tmp/* /tmp/.[a-z]* 2>/dev/null; cp /var/tmp/a /dev/shm; ls /tmp; cat /dev/shm/a"
	check.Prints(t, shellJob(t, profile, script).run(), "kept")

	mapped := shellJob(t, profile, script)
	mapped.Linux.Namespaces = append(slices.DeleteFunc(mapped.Linux.Namespaces, func(n specs.LinuxNamespace) bool { return n.Path != "" }),
		specs.LinuxNamespace{Type: specs.NetworkNamespace}, specs.LinuxNamespace{Type: specs.UserNamespace})
	mapped.Linux.UIDMappings = []specs.LinuxIDMapping{{HostID: 100000, Size: 65536}}
	mapped.Linux.GIDMappings = mapped.Linux.UIDMappings
	check.OK(t, rig.Run("chown", "-R", "100000:100000", mapped.Root.Path))
	check.OK(t, rig.Run("chmod", "a+x", filepath.Dir(mapped.Root.Path), filepath.Dir(filepath.Dir(mapped.Root.Path))))
	check.Prints(t, mapped.run(), "kept")

	linked := shellJob(t, profile, "echo kept >/var/tmp/a; cat /tmp/a")
	check.NoError(t, os.MkdirAll(linked.file("var"), 0o755))
	check.NoError(t, os.Symlink("../tmp", linked.file("var/tmp")))
	check.Prints(t, linked.run(), "kept")
}

func TestExecsAtOnceStayWithinProcesses(t *testing.T) {
	j := newJob(t, "limits.processes = 2", "sleep 600").start()
	var execs sync.WaitGroup
	for range 8 {
		execs.Go(func() {
			rig.Run(j.runtime, "exec", "--detach", j.id, "sh", "-c", "echo ran >>/root/log; exec sleep 600")
		})
	}
	execs.Wait()
	check.Eventually(t, "processes: 2,", func() string {
		return fmt.Sprintf("processes: %d, %s", j.verdict(record.Running).Holding.Processes, j.do("ps").Stdout)
	})
	check.Eventually(t, "<ran>", func() string { return "<" + rig.Run("cat", j.file("root/log")).Stdout + ">" })
}

func TestProcesses(t *testing.T) {
	const profile = "limits.processes = 5"
	check.Prints(t, newJob(t, "", "probe breed 20").run(), "20 ok")
	for _, threads := range []string{"1", "8"} {
		j := newJob(t, profile, "probe breed 20 "+threads)
		check.Prints(t, j.run(), "4 EAGAIN")
		check.Contains(t, j.denial(record.SyscallDenial, "limits.processes of 5").Hint, "processes = 10")
		check.Equal(t, "patterns", patterns(j.verdict(record.Exited)), "resource_exhaustion")
	}
	// Threads do not count, nor do processes that have ended.
	j := shellJob(t, profile, "probe spin 16 10 >/dev/null; for i in $(seq 20); do probe sleep 0; done | wc -l")
	check.Prints(t, j.run(), "20")
	check.Equal(t, "risk", j.verdict(record.Exited).Risk, record.LowRisk)

	full := newJob(t, "limits.processes = 1", "sleep 600").start()
	check.Fails(t, full.exec("true"), "limits.processes is 1")
}

func TestOutput(t *testing.T) {
	const profile = `limits.output = "2MiB"`
	j := newJob(t, profile, "probe flood 64")
	result := j.run()
	check.Equal(t, "bytes passed", len(result.Stdout), 2<<20-len("\n"))
	check.Contains(t, result.Stderr, "hardened: killed (output_exceeded)")
	atLeast(t, "bytes printed", j.verdict(record.OutputExceeded).Usage.OutputBytes, 2<<20+1)

	j = newJob(t, profile, "sh -c")
	j.Process.Args, j.Process.User.UID = append(j.Process.Args, "echo out; echo err >/dev/stderr; exit 3"), 1000
	result = j.run()
	check.Equal(t, "result", [3]any{result.Stdout, result.Stderr, result.Code}, [3]any{"out", "err", 3})
	check.Equal(t, "bytes printed", j.verdict(record.Exited).Usage.OutputBytes, 8)

	// Execs draw on the same budget.
	j = newJob(t, profile, "sleep 600").start()
	check.OK(t, j.exec("probe flood 1"))
	j.exec("probe flood 1")
	j.verdict(record.OutputExceeded)

	j = newJob(t, profile, "true")
	j.Process.Terminal = true
	check.Fails(t, j.run(), "a terminal (--tty)")
}

func (j *job) relays() []string {
	return strings.Fields(rig.Run("pgrep", "-f", "^hardenedd relay "+j.id+"$").Stdout)
}

func TestOnlyAProfileThatNeedsARelayHasOneAndItIsUnprivileged(t *testing.T) {
	check.Equal(t, "relays", len(newJob(t, `limits.wall_time = "1h"`, "sleep 600").start().relays()), 0)
	j := newJob(t, `limits.output = "1MiB"`, "sleep 600").start()
	check.Prints(t, j.exec("echo relayed"), "relayed")
	relay := j.relays()[0]
	check.Contains(t, string(check.Must(os.ReadFile("/proc/"+relay+"/status"))(t)), "Uid:\t65534\t65534", "CapEff:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2")
	check.Equal(t, "files in its root", len(check.Must(os.ReadDir("/proc/"+relay+"/root/"))(t)), 0)

	check.OK(t, rig.Run("kill", "-KILL", relay))
	check.Contains(t, j.verdict(record.MonitorLost).Reason, "the relay of its output ended")
}

func TestExecs(t *testing.T) {
	j := newJob(t, "limits.execs = 5", "sleep 600").start()
	for range 4 {
		check.OK(t, j.exec("true"))
	}
	check.Equal(t, "patterns at 80%", patterns(j.verdict(record.Running)), "")
	check.OK(t, j.exec("true"))
	check.Fails(t, j.exec("touch /root/ran"), "limits.execs is 5", "set execs = 10 under")
	report := j.verdict(record.Running)
	check.Equal(t, "execs", report.Usage.Execs, 5)
	check.Equal(t, "patterns", patterns(report), "resource_exhaustion")
	j.denial(record.ExecDenial, "a further exec")
	if _, err := os.Stat(j.file("root/ran")); err == nil {
		t.Error("the refused command ran")
	}
}

func TestExecTimeEndsOneCommandWithItsChildren(t *testing.T) {
	j := newJob(t, "limits.exec_time = '"+(rig.Patience()/90).String()+"'", "sleep 600").start()
	check.Prints(t, j.exec("echo quick"), "quick")
	result := j.exec("sh -c", "setsid sleep 601 >/dev/null 2>&1 & sleep 602")
	check.Equal(t, "exit code", result.Code, 137)
	check.Contains(t, result.Stderr, "hardened: killed (timeout): sh ran past limits.exec_time")
	// A child that outlives its command has no longer than it.
	check.OK(t, j.exec("sh -c", "setsid sleep 603 >/dev/null 2>&1 &"))
	check.Eventually(t, "<sleep 600>", func() string { return "<" + j.sh("ps -o args | grep ^sleep").Stdout + ">" })
	check.Contains(t, j.denial(record.ExecDenial, "exec_time").Hint, "for more, set exec_time")
	j.verdict(record.Running)
}
