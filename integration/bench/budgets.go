package main

import (
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
)

const (
	timeBudget    = 500 * time.Millisecond
	overshootGoal = 50 * time.Millisecond
	diskBudgetMiB = 64
	bytesPerMiB   = 1 << 20
)

// benchBudgets measures what containers have used beyond a budget once they are dead. The times are
// the kernel's, taken as the last thread ends, and the bytes are the size of the file that was written.
func benchBudgets(root string, rounds int) error {
	rounds = max(rounds/10, 1)
	fmt.Printf("\npast a budget of %v or %d MiB, %d times each\n", timeBudget, diskBudgetMiB, rounds)
	for _, budget := range []struct {
		key     string
		verdict record.Verdict
		used    func(record.Usage) int64
	}{
		{"cpu_time", record.CPUExceeded, func(u record.Usage) int64 { return u.CPUMS }},
		{"wall_time", record.Timeout, func(u record.Usage) int64 { return u.WallMS }},
	} {
		var excess samples
		for round := range rounds {
			usage, err := overrun(rig.NewSpec(root, "probe", "spin", "2", "10000"), budget.key, timeBudget.String(), round, budget.verdict)
			if err != nil {
				return err
			}
			excess = append(excess, time.Duration(budget.used(usage))*time.Millisecond-timeBudget)
		}
		fmt.Printf("  %-28s median %s   longest %s; the target of under %v is %s\n", budget.key+", two threads spinning",
			milliseconds(excess.percentile(50)), milliseconds(excess.percentile(100)), overshootGoal, verdict(excess.percentile(100) < overshootGoal))
	}
	return errors.Join(benchDisk(root, "buffered", rounds), benchDisk(root, "direct", rounds))
}

func benchDisk(root, how string, rounds int) error {
	dir, err := os.MkdirTemp("", "disk")
	if err != nil {
		return err
	}
	var excess samples // in bytes
	for round := range rounds {
		spec := rig.NewSpec(root, strings.Fields("probe fill "+how+" /root/file 1024")...)
		spec.Mounts = append(spec.Mounts, specs.Mount{Source: dir, Destination: "/root", Options: []string{"bind"}})
		_, runErr := overrun(spec, "disk_write", fmt.Sprint(diskBudgetMiB, "MiB"), round, record.DiskExceeded)
		info, err := os.Stat(filepath.Join(dir, "file"))
		if err = errors.Join(runErr, err, os.Remove(filepath.Join(dir, "file"))); err != nil {
			return err
		}
		excess = append(excess, time.Duration(info.Size()-diskBudgetMiB*bytesPerMiB))
	}
	fmt.Printf("  %-28s median %5.1f MiB   largest %5.1f MiB\n", "disk_write, "+how, float64(excess.percentile(50))/bytesPerMiB, float64(excess.percentile(100))/bytesPerMiB)
	return nil
}

func overrun(spec *specs.Spec, key, budget string, round int, want record.Verdict) (record.Usage, error) {
	spec.Annotations = map[string]string{"hardened.limits." + key: budget}
	bundle, err := rig.WriteBundle(spec)
	if err != nil {
		return record.Usage{}, err
	}
	id := fmt.Sprint(key, "-", round)
	result := rig.Run(rig.Hardened, "run", "--bundle", bundle, id)
	report, err := rig.Why(id)
	if err != nil || report.Verdict != want {
		return record.Usage{}, errors.Join(errors.New(result.String()), err)
	}
	return report.Usage, nil
}
