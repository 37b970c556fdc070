package faults

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cilium/ebpf"
)

// traces describes all that containers could leave on the node.
func traces(t *testing.T) string {
	count := func(command string) string { return rig.Run("sh", "-c", command+" | wc -l").Stdout }
	list := func(command string) []string { return strings.Fields(rig.Run("sh", "-c", command).Stdout) }
	return fmt.Sprintf("<processes %s, cgroups %s, mounts %s, files %s, descriptors %d and %d, entries %s>",
		count("ps -e -o stat=,args= | grep -E 'hardened|runc|sleep|probe' | grep -v '^Z'"),
		list("find /sys/fs/cgroup -type d \\( -name 'box-*' -o -path '*/hardenedd-gates/*' \\)"), count("cat /proc/self/mounts"),
		count("find "+layout.Containers+" "+layout.Registrations+" "+layout.Tasks+" -name '*.json' -o -name 'box-*'"),
		descriptorsOf(rig.MonitorPID()), descriptorsOf(rig.KeeperPID()), mapEntries(t))
}

func descriptorsOf(pid int) int {
	descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	return len(descriptors)
}

// mapEntries counts those of the monitor's maps that are for a container.
func mapEntries(t *testing.T) string {
	entries := map[string]int{}
	for _, name := range check.Must(filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", rig.MonitorPID())))(t) {
		info, _ := os.ReadFile(name)
		var id ebpf.MapID
		_, rest, _ := strings.Cut(string(info), "map_id:")
		if _, err := fmt.Sscan(rest, &id); err != nil {
			continue
		}
		each := check.Must(ebpf.NewMapFromID(id))(t)
		if kind, name := each.Type(), check.Must(each.Info())(t).Name; (kind == ebpf.Hash || kind == ebpf.LPMTrie) && name != "forbidden" {
			entries[name] = 0
			for key, _ := each.NextKeyBytes(nil); key != nil; key, _ = each.NextKeyBytes(key) {
				entries[name]++
			}
		}
		_ = each.Close()
	}
	return fmt.Sprint(entries)
}

// warmUp has the monitor open all that it opens once.
func warmUp(t *testing.T) {
	b := newBox(t, "probe connect tcp "+allowed)
	check.Prints(t, hardened("run --bundle", b.bundle, b.id), "ok")
}

func checkNothingIsLeft(t *testing.T, before string) {
	t.Helper()
	warmUp(t)
	check.Eventually(t, before, func() string { return traces(t) })
}

// cleanSlate returns the traces of a node that has no container.
func cleanSlate(t *testing.T) string {
	check.StopMonitor(t, syscall.SIGTERM)
	warmUp(t)
	return settled(t, func() string { return traces(t) })
}

// settled returns a text once it has stopped changing.
func settled(t *testing.T, text func() string) string {
	var last string
	check.NoError(t, rig.Await(func() error {
		time.Sleep(200 * time.Millisecond)
		before := last
		if last = text(); last != before {
			return fmt.Errorf("still changing: %s", last)
		}
		return nil
	}))
	return last
}

func monitorsMemory(t *testing.T) (kibibytes int) {
	_, rest, _ := strings.Cut(string(check.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", rig.MonitorPID())))(t)), "RssAnon:")
	check.Must(fmt.Sscan(rest, &kibibytes))(t)
	return kibibytes
}

func TestManyLifecyclesLeaveNothing(t *testing.T) {
	const width, parts = 16, 5
	setProfile(t, "limits.memory = '64MiB'")
	before := cleanSlate(t)
	kinds := []struct {
		box
		code int
	}{
		{newBox(t, "true"), 0},
		{newBox(t, "exit 3"), 3},
		{newBox(t, "probe mount; probe connect tcp "+forbidden), 0},
		{newBox(t, "probe call init_module; sleep 3600"), 137},
		{newBox(t, "probe connect tcp "+allowed+" | grep ok"), 0},
	}
	var memory []int
	for range parts {
		var (
			started atomic.Int64
			workers sync.WaitGroup
		)
		for range width {
			workers.Go(func() {
				for n := started.Add(1); n <= int64(rounds(80, 5000)/parts) && !t.Failed(); n = started.Add(1) {
					kind := kinds[(uint64(n)+*seed)%uint64(len(kinds))]
					if result := hardened("run --bundle", kind.bundle, check.UniqueName("box")); result.Code != kind.code {
						t.Error(result)
					}
				}
			})
		}
		workers.Wait()
		memory = append(memory, monitorsMemory(t))
	}
	checkNothingIsLeft(t, before)
	t.Logf("%d lifecycles; the monitor's own memory after each fifth, in KiB: %v; left: %s", rounds(80, 5000), memory, before)
	const slack = 6 << 10 // the collector's own swing
	if memory[parts-1] > memory[0]+slack {
		t.Error("it grows")
	}
	check.OK(t, hardened("audit verify"))
}
