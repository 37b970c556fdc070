package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"strings"
	"time"

	dockerseccomp "github.com/moby/profiles/seccomp"
)

const (
	// restTime lets containerd finish with one container, which it does in the background, before the next is timed.
	restTime      = 50 * time.Millisecond
	shimsMeasured = 10
	// shimSettleTime is past the first time at which either shim gives memory back.
	shimSettleTime = 35 * time.Second
)

// handler is a way for containerd to run a container, as flags of ctr.
type handler struct{ name, flags string }

var handlers = []handler{
	{"runc's shim, runc", "--runc-binary " + runc.program},
	{"runc's shim, crun", "--runc-binary " + crun.program},
	{"runc's shim, hardened", "--runc-binary " + hardened.program},
	{"our shim", "--runtime io.containerd.hardened.v1"},
}

func benchContainerd(root string, rounds int) error {
	rig.PrependPath(rig.Built("containerd"))
	daemon, err := rig.StartBareContainerd(root)
	if err != nil {
		return err
	}
	defer daemon.Stop()
	profile, err := dockerseccomp.GetDefaultProfile(rig.NewSpec(root))
	content, jsonErr := json.Marshal(profile)
	file := filepath.Join(os.TempDir(), "seccomp.json")
	if err = errors.Join(err, jsonErr, os.WriteFile(file, content, 0o644)); err != nil {
		return err
	}
	run := func(h handler, options, id, command string) (time.Duration, error) {
		defer time.Sleep(restTime)
		const format = "run %s %s --seccomp --seccomp-profile %s --memory-limit %d --cpu-quota %d --cpu-period %d %s %s %s"
		return timed("ctr", strings.Fields(fmt.Sprintf(format, h.flags, options, file, memoryLimit, cpuQuota, cpuPeriod, rig.CRIImage, id, command))...)
	}
	runs, execs := race{title: "ctr run --rm of /bin/true"}, race{title: "ctr tasks exec of /bin/true"}
	var running []string
	defer func() { rig.Run("ctr", append([]string{"tasks", "delete", "--force"}, running...)...) }()
	keep := func(h handler) (id string, err error) {
		running = append(running, newID())
		id = running[len(running)-1]
		_, err = run(h, "--detach --null-io", id, "sleep 3600")
		return id, err
	}
	for _, h := range handlers {
		container, err := keep(h)
		if err != nil {
			return err
		}
		runs.runners = append(runs.runners, &runner{name: h.name, run: func(id string) (time.Duration, error) { return run(h, "--rm", id, "/bin/true") }})
		execs.runners = append(execs.runners, &runner{name: h.name, run: func(id string) (time.Duration, error) {
			defer time.Sleep(restTime)
			return timed("ctr", "tasks", "exec", "--exec-id", id, container, "/bin/true")
		}})
	}
	if err := runs.hold(rounds); err != nil {
		return err
	}
	runs.judge("less than with crun", runs.ratio(1))
	runs.judge("at most 0.65", 0.65)
	if err := execs.hold(rounds); err != nil {
		return err
	}
	execs.judge("at most 0.7", 0.7)
	charted = append(charted, runs, execs)
	return benchShimMemory(keep)
}

func benchShimMemory(keep func(handler) (id string, err error)) error {
	var shims [2][]string
	for range shimsMeasured {
		for i, h := range []handler{handlers[0], handlers[len(handlers)-1]} {
			id, err := keep(h)
			found := rig.Run("pgrep", "-f", "containerd-shim.* -id "+id+" ")
			if err = errors.Join(err, found.Err()); err != nil {
				return err
			}
			shims[i] = append(shims[i], found.Stdout)
		}
	}
	time.Sleep(shimSettleTime)
	fmt.Printf("\nthe mean of %d idle shims each, after %v\n", shimsMeasured, shimSettleTime)
	for _, kind := range [][]string{{"resident", "Rss:"}, append([]string{"private"}, privateMemory...)} {
		var mean [2]float64
		for i, pids := range shims {
			for _, pid := range pids {
				mean[i] += memoryOf(pid, kind[1:]...) / shimsMeasured
			}
		}
		fmt.Printf("  %-8s runc's %.1f MiB, ours %.1f MiB, ratio %.2f; the target of at most 1.25 is %s\n", kind[0], mean[0], mean[1], mean[1]/mean[0], verdict(mean[1]/mean[0] <= 1.25))
	}
	return nil
}
