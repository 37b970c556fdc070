package main

import (
	"hardened/hooks"
	"hardened/hooks/record"
	"hardened/policy"
	"strings"
	"testing"
	"time"
)

func TestStatusSetsUsageAgainstLimits(t *testing.T) {
	limits := policy.Limits{Memory: 256 << 20, Tasks: 64}
	budgeted := limits
	budgeted.Budgets = policy.Budgets{
		Processes: 5, WallMS: 3_600_000, CPUMS: 2000, DiskWrite: 1 << 30,
		Scratch: 64 << 20, Output: 16 << 20, Execs: 100, ExecMS: 60_000,
	}
	status := hooks.NodeStatus{
		Monitor:         hooks.MonitorStatus{IsRunning: true, PID: new(812), KeeperPID: new(811)},
		Indicators:      map[string]int{"critical": 1, "medium": 2},
		IndicatorsSince: time.Date(2026, 1, 31, 8, 0, 0, 0, time.Local),
		Containers: []record.Report{
			{
				Container: record.Container{ID: "5d1f0c7be2a9ffff", Name: "job", Profile: "judge"},
				Risk:      record.MediumRisk, Limits: &budgeted,
				Usage: record.Usage{
					WallMS: 61_234, CPUMS: 1250, DiskWrittenBytes: 3 << 20, OutputBytes: 512, Execs: 7,
				},
				Holding: &record.Holding{
					MemoryBytes: 12 << 20, Processes: 2, Threads: 9, OpenFiles: 14, IsPaused: true,
				},
			},
			{
				Container: record.Container{ID: "a\x1b[2J\tb\n", Profile: "default"},
				Risk:      record.LowRisk, Limits: &limits,
			},
			{Container: record.Container{ID: "bare", Profile: "default"}, Risk: record.LowRisk},
		},
	}
	const budgets = "wall_time 1m1s/1h0m0s, cpu_time 1.25s/2s, disk_write 3MiB/1GiB, output 512B/16MiB, " +
		"execs 7/100, processes 2/5, exec_time 1m0s, scratch 64MiB"
	want := `Monitor     running as process 812
Containers  3
Indicators  1 critical, 0 high, 2 medium, 0 low since 2026-01-31 08:00:00

CONTAINER                   PROFILE  RISK    MEMORY        CPU    THREADS  FILES  BUDGETS
job (5d1f0c7be2a9), paused  judge    medium  12MiB/256MiB  1.25s  9/64     14     ` + budgets + `
a\x1b[2J\tb\n               default  low     -/256MiB      0s     -/64     -      none
bare                        default  low     -             0s     -        -      -
`
	var text strings.Builder
	if err := showStatus(&text, status); err != nil || text.String() != want {
		t.Errorf("got %v, and\n%s", err, &text)
	}
}
