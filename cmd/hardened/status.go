package main

import (
	"cmp"
	"fmt"
	"hardened/hooks"
	"hardened/hooks/record"
	"hardened/internal/node/budget"
	"hardened/internal/node/render"
	"hardened/internal/node/rootfile"
	"hardened/internal/node/unenforced"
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

// waitingShown is for each container, so that one's requests do not push another's off the screen.
const waitingShown = 4

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "show each running container's risk, usage and budgets, and the node's indicators",
		Flags: []cli.Flag{jsonFlag()},
		Action: withArguments(0, 0, func(c *cli.Context) error {
			status, err := hooks.Status()
			if c.IsSet("config") {
				status.ConfigMistakes = rootfile.ConfigMistakes(c.String("config"), false)()
				status.UnenforcedProfiles = unenforced.Profiles(c.String("config"), false)()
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
	severities := []string{record.CriticalSeverity, record.HighSeverity, record.MediumSeverity, record.LowSeverity}
	for _, severity := range severities {
		totals = append(totals, fmt.Sprint(status.Indicators[severity], " ", severity))
	}
	row("Monitor", describeMonitor(status.Monitor))
	for _, mistake := range status.ConfigMistakes {
		row("Config", mistake.Effect()+": "+mistake.Problem)
	}
	if len(status.UnenforcedProfiles) > 0 {
		row("Egress", "not enforced under "+strings.Join(status.UnenforcedProfiles, ", "))
	}
	row("Containers", countContainers(status.Containers))
	row("Indicators", strings.Join(totals, ", ")+" since "+status.IndicatorsSince.Local().Format(time.DateTime))
	if len(status.Containers) > 0 {
		row()
		row("CONTAINER", "PROFILE", "RISK", "MEMORY", "CPU", "THREADS", "FILES", "BUDGETS")
	}
	for _, report := range status.Containers {
		row(statusCells(report)...)
	}
	if waiting := waitingRows(status.Containers); len(waiting) > 0 {
		row()
		row("WAITING", "FOR", "UNTIL")
		for _, cells := range waiting {
			row(cells...)
		}
		row()
		row("To answer, run: hardened allow CONTAINER HOST:PORT, or hardened deny CONTAINER HOST:PORT")
	}
	return table.Flush()
}

func countContainers(reports []record.Report) string {
	recording := 0
	for _, r := range reports {
		if r.Unlisted == policy.UnlistedRecord {
			recording++
		}
	}
	if recording == 0 {
		return strconv.Itoa(len(reports))
	}
	return fmt.Sprintf("%d, of which %d with egress not enforced", len(reports), recording)
}

func waitingRows(reports []record.Report) (rows [][]string) {
	for _, r := range reports {
		name := render.OwnedTitle(r.Container)
		for _, request := range r.Waiting[:min(len(r.Waiting), waitingShown)] {
			rows = append(rows, []string{name, request.Destination, request.Until.Local().Format(time.TimeOnly)})
		}
		if more := len(r.Waiting) - waitingShown; more > 0 {
			rest := fmt.Sprintf("%d more, which hardened why %s lists", more, r.Query())
			rows = append(rows, []string{name, rest, unknown})
		}
	}
	return rows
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
	name := render.OwnedTitle(r.Container)
	memory, threads, files, budgets := unknown, unknown, unknown, unknown
	if h := r.Holding; h != nil {
		memory = render.Size(h.MemoryBytes)
		threads = fmt.Sprint(h.Threads)
		files = fmt.Sprint(h.OpenFiles) // the cap is for each process, so this sum is not set against it
		if h.IsPaused {
			name += ", paused"
		}
	}
	if r.Limits != nil {
		memory += "/" + render.Size(r.Limits.Memory)
		threads += fmt.Sprint("/", r.Limits.Tasks)
		budgets = describeBudgets(r)
	}
	cpu := formatAmount(budget.Milliseconds, r.Usage.CPUMS)
	profile := r.Profile
	if r.Unlisted == policy.UnlistedRecord {
		profile += ", egress not enforced"
	}
	return []string{name, profile, string(r.Risk), memory, cpu, threads, files, budgets}
}

// describeBudgets lists those that the container has, by their keys in the config.
func describeBudgets(r record.Report) string {
	var budgets []string
	for _, b := range budget.All {
		var used string
		switch {
		case b.Limit(r.Limits) == 0:
			continue
		case b.Used != nil:
			used = formatAmount(b.Unit(), *b.Used(&r.Usage)) + "/"
		case b.Held != nil && r.Holding != nil:
			used = formatAmount(b.Unit(), b.Held(r.Holding)) + "/"
		case b.Held != nil:
			used = unknown + "/"
		}
		budgets = append(budgets, b.Key+" "+used+formatAmount(b.Unit(), b.Limit(r.Limits)))
	}
	return cmp.Or(strings.Join(budgets, ", "), "none")
}

// formatAmount writes a time of a minute or more in whole seconds.
func formatAmount(unit budget.Unit, amount int64) string {
	if unit == budget.Milliseconds && amount >= time.Minute.Milliseconds() {
		amount -= amount % 1000
	}
	return unit.Format(amount)
}
