package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/ops/sandboxcp"
	"hardened/internal/plaintext"
	"hardened/sandbox/client"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/docker/go-units"
	"github.com/urfave/cli/v2"
)

const shownCommand = 80

func jsonFlag() cli.Flag { return &cli.BoolFlag{Name: "json", Usage: "print JSON"} }

func listCommands() []*cli.Command {
	return []*cli.Command{
		asClient(0, 0, listSandboxes, &cli.Command{
			Name: "list", Aliases: []string{"ls"}, Usage: "list the sandboxes, and why any has ended",
			Flags: []cli.Flag{jsonFlag(), &cli.BoolFlag{
				Name: "quiet", Aliases: []string{"q"}, Usage: "print only the ids of those that rm has yet to remove",
			}},
		}),
		asClient(1, 1, onSandbox(listProcesses), &cli.Command{
			Name: "ps", Usage: "list the processes that were started in a sandbox", ArgsUsage: "ID",
			Flags: []cli.Flag{jsonFlag()},
		}),
		asClient(1, 1, onSandbox(showReport), &cli.Command{
			Name: "report", Usage: "say what a sandbox has used and was denied, with the fixes", ArgsUsage: "ID",
			Flags: []cli.Flag{jsonFlag()},
		}),
		asClient(0, 0, listSnapshots, &cli.Command{
			Name: "snapshots", Usage: "list the snapshots", Flags: []cli.Flag{jsonFlag()},
		}),
		asClient(0, 0, listTemplates, &cli.Command{
			Name: "templates", Usage: "list the templates", Flags: []cli.Flag{jsonFlag()},
		}),
	}
}

func printLine(text string) error {
	_, err := fmt.Println(plaintext.Line(text))
	return err
}

func remark(format string, args ...any) {
	fmt.Fprintln(os.Stderr, plaintext.Line("hardened: "+fmt.Sprintf(format, args...)))
}

// show passes on the error of the call that made the value.
func (r remote) show(value any, err error, asText func() error) error {
	if err != nil {
		return err
	}
	if !r.Bool("json") {
		return asText()
	}
	encoder := json.NewEncoder(safe(os.Stdout))
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func showTable[Item any](r remote, items []Item, err error, heading string, rowOf func(Item) []string) error {
	return r.show(items, err, func() error {
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, strings.ReplaceAll(heading, " ", "\t"))
		for _, item := range items {
			row := rowOf(item)
			for i, cell := range row {
				row[i] = cmp.Or(plaintext.Line(cell), "-")
			}
			fmt.Fprintln(table, strings.Join(row, "\t"))
		}
		return table.Flush()
	})
}

func span(d time.Duration) string { return strings.ToLower(units.HumanDuration(d)) }
func ago(t time.Time) string      { return span(time.Since(t)) + " ago" }
func size(bytes int64) string     { return units.BytesSize(float64(bytes)) }

func listSandboxes(r remote) error {
	all, err := r.client.ListLasting(r.ctx)
	if r.Bool("quiet") {
		for _, d := range all {
			if d.End == nil || d.End.HasFiles {
				err = cmp.Or(err, printLine(d.ID))
			}
		}
		return err
	}
	return showTable(r, all, err, "ID OWNER TEMPLATE PROFILE CREATED STATE END", func(d client.Description) []string {
		return []string{d.ID, d.Owner.Name, d.Template, d.Profile, ago(d.Created), string(d.State), endOf(d)}
	})
}

// endOf says why a sandbox has ended, or when it will.
func endOf(d client.Description) string {
	switch {
	case d.End != nil && d.End.HasFiles:
		return d.End.Reason + "; its files are kept for snapshot, until rm"
	case d.End != nil:
		return d.End.Reason
	case d.State == client.Paused:
		return "not while it is paused"
	case d.Expires.IsZero():
		return "when idle"
	}
	return "expires in " + span(time.Until(d.Expires))
}

func listProcesses(r remote, box *client.Lasting) error {
	all, err := box.Processes(r.ctx)
	if !r.Bool("json") {
		all = slices.DeleteFunc(all, func(p client.Process) bool { return p.Tag == sandboxcp.Tag && p.Exit != nil })
	}
	return showTable(r, all, err, "PID USER STARTED STATE COMMAND", func(p client.Process) []string {
		state := "running"
		if p.Exit != nil {
			state = fmt.Sprint("exited with ", p.Exit.Code)
		}
		command := plaintext.Clip(strings.TrimPrefix(plaintext.ShellWords(p.Args...), "-- "), shownCommand)
		return []string{fmt.Sprint(p.PID), cmp.Or(p.User, "user"), ago(p.Started), state, command}
	})
}

func listSnapshots(r remote) error {
	all, err := r.client.Snapshots(r.ctx)
	return showTable(r, all, err, "ID NAME OWNER SANDBOX CREATED SIZE", func(s client.Snapshot) []string {
		return []string{s.ID, s.Name, s.Owner.Name, s.SandboxID, ago(s.Created), size(s.Bytes)}
	})
}

func listTemplates(r remote) error {
	all, err := r.client.Templates(r.ctx)
	return showTable(r, all, err, "NAME PROFILE IMAGE", func(t client.Template) []string {
		return []string{t.Name, t.Profile, cmp.Or(t.Image, "the machine's toolchain")}
	})
}

func showReport(r remote, box *client.Lasting) error {
	report, err := box.Report(r.ctx)
	return r.show(report, err, func() (err error) {
		for _, line := range linesOf(report) {
			err = cmp.Or(err, printLine(line))
		}
		return err
	})
}

func linesOf(report record.Report) []string {
	usage := report.Usage
	lines := []string{
		fmt.Sprintf("%s under %s: %s", report.ID, report.Profile, cmp.Or(report.Reason, string(report.Verdict))),
		fmt.Sprintf("used: %d ms of CPU time, %s of memory at most, and %s written to disk",
			usage.CPUMS, size(usage.MemoryPeakBytes), size(usage.DiskWrittenBytes)),
	}
	if report.Hint != "" {
		lines = append(lines, "fix: "+report.Hint)
	}
	for _, denial := range report.Denials {
		lines = append(lines, fmt.Sprintf("denied: %s (%d)", denial.What, denial.Count), "  fix: "+denial.Hint)
	}
	for _, held := range report.Waiting {
		lines = append(lines,
			fmt.Sprintf("held: %s, which is denied in %s", held.Destination, span(time.Until(held.Until))),
			"  fix: an operator runs: sudo hardened allow "+plaintext.ShellWords(report.ID, held.Destination))
	}
	return lines
}
