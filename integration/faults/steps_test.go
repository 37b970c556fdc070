package faults

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"hardened/internal/node/monitorapi"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// fillRecords leaves no room for another entry, not even in the log's last page. It returns what makes room again.
func fillRecords(t *testing.T) (free func()) {
	t.Helper()
	const filler = layout.RecordsDir + "/filler"
	sh(t, "cat /dev/zero >"+filler+" || true")
	check.NoError(t, rig.Await(func() error {
		if _, err := monitorapi.Call(monitorapi.Request{Operation: monitorapi.Delete}); err != nil {
			return nil
		}
		_, err := os.Stat(layout.AuditBacklog)
		return err
	}))
	return func() { check.NoError(t, os.Remove(filler)) }
}

func (b box) status() string {
	_, rest, _ := strings.Cut(check.OK(b.t, hardened("state", b.id)), `"status": "`)
	status, _, _ := strings.Cut(rest, `"`)
	return status
}

// limits has every setting of the container's cgroups that an update may write.
func (b box) limits() string {
	const files = `memory.*limit_in_bytes memory.max memory.swap.max memory.low cpu.shares cpu.weight cpu.cfs_* cpu.max*
		cpu.idle cpuset.effective_cpus cpuset.cpus.effective pids.max blkio.throttle.*_device io.max`
	script := `for d in $(find /sys/fs/cgroup -name "*$0*" | sort); do cd $d; grep -s . $1; done; true`
	return check.OK(b.t, rig.Run("sh", "-c", script, b.id, files))
}

func (b box) token() string {
	for _, path := range check.Must(filepath.Glob(layout.Registrations + "/*.json"))(b.t) {
		if content, _ := os.ReadFile(path); strings.Contains(string(content), `"`+b.id+`"`) {
			return strings.TrimSuffix(filepath.Base(path), ".json")
		}
	}
	b.t.Fatal("it is not registered")
	return ""
}

func TestStepsOnAFullDiskAreWholeAndLoseNoEntry(t *testing.T) {
	onSmallDisk(t)
	setProfile(t, "limits.execs = 2")
	b, unstarted := newBox(t, idle).start(), newBox(t, idle)
	check.OK(t, hardened("create --bundle", unstarted.bundle, unstarted.id))
	free := fillRecords(t)

	check.OK(t, hardened("pause", b.id))
	check.Equal(t, "what the monitor knows", b.report().Reason, "paused")
	check.OK(t, hardened("resume", b.id))
	check.Equal(t, "its state", b.status()+", "+b.report().Reason, "running, still running")
	check.OK(t, hardened("update --memory 64m", b.id))
	check.Contains(t, b.limits(), ":67108864")
	check.Equal(t, "its memory in the report", b.report().Limits.Memory, 64<<20)
	for range 3 {
		check.Fails(t, b.exec("true"), "no space left")
	}
	check.Equal(t, "execs used", b.report().Usage.Execs, 0)
	check.Fails(t, hardened("allow", b.id, forbidden), "no space left")
	check.OK(t, hardened("allow --revoke", b.id, allowed))
	check.Fails(t, hardened("update --memory 1t", b.id), "ceilings.memory")
	check.Fails(t, hardened("start", unstarted.id), "no space left")
	check.Equal(t, "a container that could not start", unstarted.status(), "created")
	check.OK(t, hardened("delete --force", b.id))

	check.CrashMonitor(t)
	free()
	const events = "create start pause resume update egress refusal end delete"
	check.Eventually(t, events, func() string { return eventsOf(t, b.id) })
	check.OK(t, hardened("start", unstarted.id))
	check.OK(t, hardened("audit verify"))
}

func TestTheShimsStepsOnAFullDiskAreWhole(t *testing.T) {
	check.NoError(t, os.RemoveAll(rig.ShimLinks)) // an earlier test's
	containerd := check.Must(rig.StartBareContainerd(fixture.Root))(t)
	t.Cleanup(containerd.Stop)
	onSmallDisk(t)
	setProfile(t, "")
	b := box{t: t, id: check.UniqueName("box")}
	ctr := func(words string) rig.Result {
		return rig.Run("ctr", strings.Fields(strings.Replace(words, "ID", b.id, 1))...)
	}
	check.OK(t, ctr("run --detach --null-io --runtime io.containerd.hardened.v1 "+rig.CRIImage+" ID sleep 3600"))
	free := fillRecords(t)
	check.OK(t, ctr("tasks pause ID"))
	check.OK(t, ctr("tasks resume ID"))
	check.Contains(t, check.OK(t, ctr("tasks list")), "RUNNING")
	check.Equal(t, "what the monitor knows", b.report().Reason, "still running")
	b.remove()
	free()
	check.Eventually(t, "create start pause resume end delete", func() string { return eventsOf(t, b.id) })
}

// Past the backlog's end a step that can be refused is, and is undone. One that cannot be still waits.
func TestStepsPastAFullBacklog(t *testing.T) {
	onSmallDisk(t)
	setProfile(t, "")
	b, paused := newBox(t, idle).start(), newBox(t, idle).start()
	check.OK(t, hardened("pause", paused.id))
	free := fillRecords(t)
	for range 4096 - 2 { // one waits already
		check.Must(monitorapi.Call(monitorapi.Request{Operation: monitorapi.Delete}))(t)
	}
	check.OK(t, hardened("update --memory 128m", b.id))
	before := b.limits()
	check.Fails(t, hardened("update --memory 64m --cpu-share 7 --cpu-burst 1000", b.id), "no space left")
	check.Equal(t, "its limits", b.limits(), before)
	check.Equal(t, "its memory in the report", b.report().Limits.Memory, 128<<20)
	check.Fails(t, hardened("pause", b.id), "no space left")
	check.Equal(t, "its state", b.status()+", "+b.report().Reason, "running, still running")
	check.OK(t, hardened("resume", paused.id))
	check.OK(t, hardened("delete --force", paused.id))

	free()
	sh(t, "mount -o remount,size=8m "+layout.RecordsDir)
	check.OK(t, hardened("update --pids-limit 50", b.id))
	check.Contains(t, b.limits(), ":134217728", "pids.max:50")
	check.Equal(t, "its entries", eventsOf(t, b.id), "create start update update")
	check.Equal(t, "the other's", eventsOf(t, paused.id), "create start pause resume end delete")
}

func TestAFailedUpdateChangesNothing(t *testing.T) {
	setProfile(t, "")
	root := t.TempDir()
	sh(t, "mount -t tmpfs -o size=1m small "+root)
	t.Cleanup(func() { sh(t, "umount --lazy "+root) })
	b, inRoot := newBox(t, idle), "--root "+root+" "
	check.OK(t, hardened(inRoot+"run --detach --bundle", b.bundle, b.id))
	t.Cleanup(func() { hardened(inRoot+"delete --force", b.id) })
	before, reported := b.limits(), *b.report().Limits
	fails := func(flags, cause string) {
		t.Helper()
		check.Fails(t, hardened(inRoot+"update --memory 64m --memory-reservation 32m --cpu-share 7 "+flags, b.id), cause)
		check.Equal(t, "its limits after "+flags, b.limits(), before)
		check.Equal(t, "its report's", *b.report().Limits, reported)
	}
	fails("--cpu-quota 500 --cpu-burst 100", "invalid argument")
	fails("--cpu-quota 10000 --cpu-burst 20000 --cpuset-cpus 0", "invalid argument")
	fails("--cpu-idle 1 --pids-limit 99999999", "")

	// With room for none of its two state files, and then for the smaller.
	sh(t, "cat /dev/zero >"+root+"/filler || true")
	fails("--cpu-burst 1000", "no space left")
	smaller := min(sizeOf(t, root, b.id, "hardened.json"), sizeOf(t, root, b.id, "state.json"))
	sh(t, fmt.Sprintf("truncate --size -%d %s/filler", smaller, root))
	if hardened(inRoot+"update --memory 64m", b.id).Code != 0 {
		check.Equal(t, "its limits", b.limits(), before)
		check.Equal(t, "its report's", *b.report().Limits, reported)
	}
	for _, step := range []string{"pause ID", "resume ID", "exec ID true", "kill ID KILL", "delete --force ID"} {
		check.OK(t, hardened(inRoot+strings.Replace(step, "ID", b.id, 1)))
	}
}

// sizeOf counts whole pages.
func sizeOf(t *testing.T, path ...string) int64 {
	return check.Must(os.Stat(filepath.Join(path...)))(t).Sys().(*syscall.Stat_t).Blocks * 512
}

// The socket stands for a monitor that dies at each request, so the runtime need not wait to get no answer.
func TestStepsWithoutAnAnswerAreUndone(t *testing.T) {
	setProfile(t, "")
	b, paused := newBox(t, idle).start(), newBox(t, idle).start()
	check.OK(t, hardened("pause", paused.id))
	before := b.limits()
	check.NoError(t, os.Rename(layout.MonitorSocket, layout.MonitorSocket+".real"))
	silent := check.Must(net.Listen("unix", layout.MonitorSocket))(t)
	go func() {
		for conn, err := silent.Accept(); err == nil; conn, err = silent.Accept() {
			_ = conn.Close()
		}
	}()
	check.Fails(t, hardened("pause", b.id), "did not answer")
	check.Fails(t, hardened("update --memory 64m", b.id), "did not answer")
	check.Fails(t, hardened("resume", paused.id), "did not answer")
	check.NoError(t, silent.Close())
	check.NoError(t, os.Rename(layout.MonitorSocket+".real", layout.MonitorSocket))
	check.Equal(t, "their states", b.status()+" "+paused.status(), "running paused")
	check.Equal(t, "its limits", b.limits(), before)
}

func TestAStepWhoseCallerHasGivenUpIsNotTakenLater(t *testing.T) {
	setProfile(t, "")
	b := newBox(t, idle).start()
	inGap(t, func() {
		conn := check.Must(net.DialUnix("unix", nil, &net.UnixAddr{Name: layout.MonitorSocket}))(t)
		request := monitorapi.Request{Version: monitorapi.Version, Operation: monitorapi.Pause, Token: b.token()}
		check.NoError(t, monitorapi.Send(conn, request, nil))
		check.NoError(t, conn.Close())
	})
	check.OK(t, b.exec("true"))
	check.Equal(t, "its entries", eventsOf(t, b.id), "create start exec")
}

func TestAVerdictOwnsUpToOurKill(t *testing.T) {
	setProfile(t, "")
	b := newBox(t, idle)
	check.Fails(t, hardened("run --detach --pid-file /nowhere/pid --bundle", b.bundle, b.id), "/nowhere")
	ending := check.OK(t, hardened("audit --json --event end --container", b.id))
	check.Contains(t, ending, "killed by hardened: its create failed", "/nowhere")
}
