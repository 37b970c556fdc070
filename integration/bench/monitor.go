package main

import (
	"errors"
	"fmt"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	idleContainers = 100
	idleTime       = 20 * time.Second
)

var privateMemory = []string{"Private_Clean:", "Private_Dirty:"}

// memoryOf sums some lines of a process's smaps_rollup, in MiB.
func memoryOf(pid string, labels ...string) (mebibytes float64) {
	rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup")
	for line := range strings.Lines(string(rollup)) {
		if fields := strings.Fields(line); slices.Contains(labels, fields[0]) {
			kibibytes, _ := strconv.Atoi(fields[1])
			mebibytes += float64(kibibytes) / 1024
		}
	}
	return mebibytes
}

func cpuOf(pid string) (used time.Duration) {
	threads, _ := filepath.Glob("/proc/" + pid + "/task/*/schedstat")
	for _, thread := range threads {
		var nanoseconds time.Duration
		content, _ := os.ReadFile(thread)
		_, _ = fmt.Sscan(string(content), &nanoseconds)
		used += nanoseconds
	}
	return used
}

func benchMonitor(root string, rounds int) error {
	quick, quickErr := equalBundle(root, "/bin/true")
	idle, idleErr := equalBundle(root, "sleep", "3600")
	// A new monitor has no spare memory from the parts before.
	if pid := rig.MonitorPID(); pid != 0 {
		rig.Run("kill", strconv.Itoa(pid))
		time.Sleep(time.Second)
	}
	_, err := hardened.run(quick, newID())
	if err = errors.Join(quickErr, idleErr, err); err != nil {
		return err
	}
	monitor := strconv.Itoa(rig.MonitorPID())
	keeper := strconv.Itoa(rig.KeeperPID())
	cpu := func() time.Duration { return cpuOf(monitor) + cpuOf(keeper) }
	memory := func() float64 { return memoryOf(monitor, "Pss:") + memoryOf(keeper, "Pss:") }
	empty := memory()
	ids, remove, err := hardened.keep(idle, idleContainers)
	defer remove()
	if err != nil {
		return err
	}
	before := cpu()
	time.Sleep(idleTime)
	share, each := 100*float64(cpu()-before)/float64(idleTime), (memory()-empty)/idleContainers
	fmt.Printf("\nthe monitor and its keeper with %d idle containers, over %v\n  %.2f%% of a core; the target of under 1%% is %s\n", idleContainers, idleTime, share, verdict(share < 1))
	fmt.Printf("  %.1f MiB resident with none, and %.3f MiB more for each; the target of under 0.5 is %s\n", empty, each, verdict(each < 0.5))

	result := rig.Run(rig.Hardened, "exec", ids[0], "probe", "latencies", strconv.Itoa(10*rounds))
	var answers samples
	for word := range strings.FieldsSeq(strings.TrimSuffix(result.Stdout, "ok")) {
		nanoseconds, err := strconv.Atoi(word)
		if err != nil {
			return errors.New(result.String())
		}
		answers = append(answers, time.Duration(nanoseconds))
	}
	fmt.Printf("  %d notifications: median %d µs, p99 %d µs; the target of under 1 ms is %s\n",
		len(answers), answers.percentile(50).Microseconds(), answers.percentile(99).Microseconds(), verdict(answers.percentile(99) < time.Millisecond))
	return result.Err()
}
