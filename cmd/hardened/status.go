package main

import (
	"fmt"
	"hardened/hooks"
	"hardened/hooks/record"
	"hardened/internal/node/render"
	"hardened/internal/node/rootfile"
	"hardened/internal/plaintext"
	"hardened/policy"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"
)

// unknown stands for a figure that the monitor did not give.
const unknown = "-"

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "show each running container's risk, usage and budgets, and the node's indicators",
		Flags: []cli.Flag{jsonFlag()},
		Action: withArguments(0, 0, func(c *cli.Context) error {
			status, err := hooks.Status()
			if c.IsSet("config") {
				status.ConfigMistakes = rootfile.ConfigMistakes(c.String("config"), false)()
			}
			switch {
			case err != nil:
				return suggestRoot(err)
			case c.Bool("json"):
				return printJSON(status)
			}
			return showStatus(c.App.Writer, status)
		}),
	}
}

func showStatus(out io.Writer, status hooks.NodeStatus) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = plaintext.Line(cell)
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	var totals []string
	for _, severity := range []string{record.CriticalSeverity, record.HighSeverity, record.MediumSeverity, record.LowSeverity} {
		totals = append(totals, fmt.Sprint(status.Indicators[severity], " ", severity))
	}
	row("Monitor", describeMonitor(status.Monitor))
	for _, mistake := range status.ConfigMistakes {
		row("Config", mistake.Effect()+": "+mistake.Problem)
	}
	row("Containers", strconv.Itoa(len(status.Containers)))
	row("Indicators", strings.Join(totals, ", ")+" since "+status.IndicatorsSince.Local().Format(time.DateTime))
	if len(status.Containers) > 0 {
		row()
		row("CONTAINER", "PROFILE", "RISK", "MEMORY", "CPU", "THREADS", "FILES", "BUDGETS")
	}
	for _, report := range status.Containers {
		row(statusCells(report)...)
	}
	return table.Flush()
}

func describeMonitor(monitor hooks.MonitorStatus) string {
	switch {
	case !monitor.IsRunning:
		return "not running; the next container starts it"
	case monitor.PID == nil:
		return "running"
	case monitor.KeeperPID == nil:
		return fmt.Sprint("running as process ", *monitor.PID, ", without a keeper: its death would end the containers")
	}
	return fmt.Sprint("running as process ", *monitor.PID)
}

func statusCells(r record.Report) []string {
	name, memory, processes, threads, files := render.Title(r.Container), unknown, unknown, unknown, unknown
	if h := r.Holding; h != nil {
		memory, processes, threads, files = render.Size(h.MemoryBytes), formatCount(h.Processes), formatCount(h.Threads), formatCount(h.OpenFiles)
		if h.IsPaused {
			name += ", paused"
		}
	}
	budgets := unknown
	if l := r.Limits; l != nil {
		// The cap on files is for each process, so their sum is not set against it.
		memory, threads = memory+"/"+render.Size(l.Memory), threads+"/"+formatCount(l.Tasks)
		budgets = describeBudgets(l.Budgets, r.Usage, processes)
	}
	return []string{name, r.Profile, string(r.Risk), memory, formatMilliseconds(r.Usage.CPUMS), threads, files, budgets}
}

// describeBudgets lists those that the container has, by their keys in the config.
func describeBudgets(limits policy.Budgets, used record.Usage, processes string) string {
	var budgets []string
	add := func(prefix string, limit int64, format func(int64) string) {
		if limit > 0 {
			budgets = append(budgets, prefix+format(limit))
		}
	}
	spent := func(key string, used, limit int64, format func(int64) string) {
		add(key+" "+format(used)+"/", limit, format)
	}
	spent("wall_time", used.WallMS, limits.WallMS, formatMilliseconds)
	spent("cpu_time", used.CPUMS, limits.CPUMS, formatMilliseconds)
	spent("disk_write", used.DiskWrittenBytes, limits.DiskWrite, render.Size)
	spent("output", used.OutputBytes, limits.Output, render.Size)
	spent("execs", used.Execs, limits.Execs, formatCount)
	add("processes "+processes+"/", limits.Processes, formatCount)
	add("exec_time ", limits.ExecMS, formatMilliseconds)
	add("scratch ", limits.Scratch, render.Size)
	if budgets == nil {
		return "none"
	}
	return strings.Join(budgets, ", ")
}

func formatCount(count int64) string { return strconv.FormatInt(count, 10) }

func formatMilliseconds(ms int64) string {
	duration := time.Duration(ms) * time.Millisecond
	if duration >= time.Minute {
		duration = duration.Truncate(time.Second)
	}
	return duration.String()
}
