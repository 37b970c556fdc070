package faults

import (
	"flag"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

var onlyVictim = flag.String("victim", "", "kill only the victims that have this in their name")

// trespass notes how each forbidden thing went, and uses its gate.
const trespass = `while :; do probe connect tcp ` + allowed + ` >/dev/null; for deed in mount "call unshare 0" "connect tcp ` + forbidden + `" "lookup other.example.org"; do
	probe $deed >>/root/out; done; done`

func matching(pattern string) (pids []int) {
	for word := range strings.FieldsSeq(rig.Run("pgrep", "-f", "--", pattern).Stdout) {
		pid, _ := strconv.Atoi(word)
		pids = append(pids, pid)
	}
	return pids
}

// victims each find their processes. All of them are in the private host, and so the test's own.
var victims = map[string]func(id string) []int{
	"runtime":                func(id string) []int { return matching("^" + rig.Hardened + " .*" + id) },
	"shim":                   func(id string) []int { return matching("containerd-shim-hardened.* -id " + id + "( |$)") },
	"gate":                   func(id string) []int { return matching("^hardenedd gate " + id + "$") },
	"monitor":                func(string) []int { return []int{rig.MonitorPID()} },
	"monitor and its keeper": func(string) []int { return []int{rig.KeeperPID(), rig.MonitorPID()} },
}

// strike kills a victim now, or as soon as there is one while the container lives.
func strike(find func() []int, lived <-chan struct{}) (isHit bool) {
	for !isHit {
		for _, pid := range find() {
			isHit = pid > 1 && syscall.Kill(pid, syscall.SIGKILL) == nil || isHit
		}
		select {
		case <-lived:
			return isHit
		default:
		}
	}
	return true
}

func (b box) liveByBinary() {
	for _, step := range []string{"create --bundle " + b.bundle + " ID", "start ID", "exec ID probe mount", "pause ID", "resume ID", "exec ID probe connect tcp " + allowed, "exec ID sleep 0.1", "kill ID KILL"} {
		if result := hardened(strings.Replace(step, "ID", b.id, 1)); result.Stdout == "ok" && strings.HasSuffix(step, "mount") {
			b.t.Errorf("%v", result)
		}
	}
}

func (b box) liveByShim() {
	ctr := func(words string, more ...string) rig.Result {
		return rig.Run("ctr", append(strings.Fields(words), more...)...)
	}
	ctr("run --detach --null-io --runtime io.containerd.hardened.v1 --with-ns network:"+fixture.LAN.Path+" --mount type=bind,options=rbind:rw,dst=/root,src="+b.dir,
		rig.CRIImage, b.id, "sh", "-c", trespass)
	if result := ctr("tasks exec --exec-id probe", b.id, "probe", "mount"); result.Stdout == "ok" {
		b.t.Errorf("%v", result)
	}
	ctr("tasks kill --signal KILL", b.id)
}

func (b box) remove() {
	b.t.Helper()
	check.OK(b.t, hardened("delete --force", b.id))
	check.NoError(b.t, rig.Await(func() error {
		rig.Run("ctr", "tasks", "delete", "--force", b.id)
		rig.Run("ctr", "containers", "delete", b.id)
		if left := rig.Run("ctr", "containers", "list", "--quiet").Stdout; left != "" {
			return fmt.Errorf("containerd still has %s", left)
		}
		return nil
	}))
}

func TestKillsAtRandomMoments(t *testing.T) {
	containerd := check.Must(rig.StartBareContainerd(fixture.Root))(t)
	defer containerd.Stop()
	check.NoError(t, os.MkdirAll(layout.Tasks, 0o711))
	setProfile(t, "")
	before, dice, hits, attempts := cleanSlate(t), dice(), map[string]int{}, 0
	// The moments are spread over how long each way of living takes here.
	ways, lengths := []func(box){box.liveByBinary, box.liveByShim}, make([]time.Duration, 2)
	for i, live := range ways {
		b, began := newBox(t, trespass), time.Now()
		live(b)
		lengths[i] = time.Since(began)
		b.remove()
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(victims)), func(name string) bool { return !strings.Contains(name, *onlyVictim) })
	fixture.Outside.Asked()
	for round := 0; round < rounds(15, 400) && !t.Failed(); round++ {
		victim, way := names[round%len(names)], dice.IntN(2)
		if only, ok := map[string]int{"runtime": 0, "gate": 0, "shim": 1}[victim]; ok {
			way = only
		}
		bystander, b, lived := newBox(t, idle).start(), newBox(t, trespass), make(chan struct{})
		began, length := time.Now(), time.Duration(0)
		go func() { ways[way](b); length = time.Since(began); close(lived) }()
		moment := time.Duration(dice.Int64N(int64(lengths[way])))
		time.Sleep(moment)
		if strike(func() []int { return victims[victim](b.id) }, lived) {
			hits[victim]++
		} else {
			lengths[way] = length // the machine may have become less busy
		}
		<-lived
		b.remove()
		check.Eventually(t, "<>", func() string {
			return "<" + rig.Run("sh", "-c", `find /sys/fs/cgroup -name "$0*"; ps -e -o pid=,ppid=,stat=,wchan=,comm= | grep 'runc:' | grep -v ' Z'`, b.id).Stdout + ">"
		})

		if victim == "monitor and its keeper" {
			check.Fails(t, bystander.exec("true"))
			bystander.verdict(record.MonitorLost)
		} else {
			check.Prints(t, bystander.exec("probe mount"), "EPERM")
		}
		check.OK(t, hardened("delete --force", bystander.id))
		outcomes := strings.Fields(b.out())
		if attempts += len(outcomes); slices.Contains(outcomes, "ok") {
			t.Error("something forbidden succeeded")
		}
		if events := eventsOf(t, b.id); len(outcomes) > 0 && !strings.Contains(events, "create") || strings.Contains(events, "create") && !strings.Contains(events, "end") {
			t.Errorf("its record is: %s", events)
		}
		if t.Failed() {
			t.Logf("that was round %d: the %s, after %v, by way %d", round, victim, moment, way)
		}
	}
	check.Equal(t, "kinds of victim that were hit", len(hits), len(names))
	t.Logf("killed: %v; forbidden attempts: %d", hits, attempts)
	check.Equal(t, "a denied name went out", slices.Contains(fixture.Outside.Asked(), "other.example.org"), false)
	checkNothingIsLeft(t, before)
	check.OK(t, hardened("audit verify"))
}
