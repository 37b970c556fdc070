package main

import (
	"errors"
	"fmt"
	"hardened/hooks"
	"hardened/hooks/record"
	"hardened/internal/plaintext"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/urfave/cli/v2"
)

func jsonFlag() cli.Flag { return &cli.BoolFlag{Name: "json", Usage: "print JSON"} }

// suggestRoot explains the error of an operator who forgot sudo.
func suggestRoot(err error) error {
	if errors.Is(err, fs.ErrPermission) && os.Geteuid() != 0 {
		return fmt.Errorf("%w; run this as root", err)
	}
	return err
}

func whyCommand() *cli.Command {
	return &cli.Command{
		Name: "why", Usage: "say how a container ended, what it was denied, and what would permit it",
		ArgsUsage:   "[CONTAINER]",
		Description: "CONTAINER is an id, a prefix of one, the name that its engine shows, namespace/pod or namespace/pod/container.\nWithout it, the container that was last created or ended is meant.",
		Flags: []cli.Flag{
			jsonFlag(),
			&cli.BoolFlag{Name: "changes", Usage: "also list each change that policy made to the request"},
		},
		Action: withArguments(0, 1, func(c *cli.Context) error {
			// An unset shell variable must not get the report on some other container.
			if c.Args().Present() && c.Args().First() == "" {
				return errors.New("the container's name is empty; leave it out to mean the latest container")
			}
			report, err := hooks.Why(c.Args().First())
			switch {
			case err != nil:
				return suggestRoot(err)
			case c.Bool("json"):
				return printJSON(report)
			}
			tell(os.Stdout, report, c.Bool("changes"))
			return nil
		}),
	}
}

// tell writes a report in plain words.
func tell(out io.Writer, r record.Report, withChanges bool) {
	line := func(format string, args ...any) {
		_, _ = fmt.Fprintln(out, plaintext.Line(fmt.Sprintf(format, args...)))
	}
	section := func(title string, items int) {
		if items > 0 {
			line("")
			line("%s", title)
		}
	}
	line("Container  %s", title(r.Container))
	if r.Profile != "" {
		line("Profile    %s", r.Profile)
	}
	// "exited: exited with code 0" and "running: still running" would stammer.
	if r.Verdict == record.Running || strings.HasPrefix(r.Reason, string(r.Verdict)+" ") {
		line("Verdict    %s", r.Reason)
	} else {
		line("Verdict    %s: %s", r.Verdict, r.Reason)
	}
	if r.Hint != "" {
		line("           %s", r.Hint)
	}
	if r.ExitCode != nil {
		line("Exit code  %d", *r.ExitCode)
	}
	if r.Verdict == record.Refused {
		return
	}
	line("Risk       %s", r.Risk)
	if u := r.Usage; u != (record.Usage{}) {
		line("Usage      %v, %v of CPU, %s of memory at most, %s written", time.Duration(u.WallMS)*time.Millisecond,
			time.Duration(u.CPUMS)*time.Millisecond, units.BytesSize(float64(u.MemoryPeakBytes)), units.BytesSize(float64(u.DiskWrittenBytes)))
	}
	// The request does not tell a capability that a person added from the same one in the engine's defaults.
	if dropped := droppedCapabilities(r); len(dropped) > 0 && !withChanges {
		line("Dropped    %s, even if added with --cap-add; --changes says what would permit them", strings.Join(dropped, ", "))
	}
	var secrets []string
	for _, change := range r.Changes {
		if change.PlainSecret != "" {
			secrets = append(secrets, change.PlainSecret)
		}
	}
	if len(secrets) > 0 {
		line("Secrets    %s, passed in plain; a credential in the profile would keep such a key out of the container", strings.Join(secrets, ", "))
	}
	section("Indicators", len(r.Indicators))
	for _, i := range r.Indicators {
		line("  %s (%s): %s", i.Pattern, i.Severity, i.Evidence)
	}
	explain := func(title string, items []explained) {
		section(title, len(items))
		combined := combineHints(items)
		for _, item := range items {
			line("  %s", item.what)
			if item.hint != "" {
				line("    %s", item.hint)
			}
		}
		for _, hint := range combined {
			line("  %s", hint)
		}
	}
	var denials, absent, changes []explained
	for _, d := range r.Denials {
		denials = append(denials, explained{fmt.Sprintf("%s: %s, %s", d.Kind, d.What, times(d.Count)), d.Hint})
	}
	for _, d := range r.Absent {
		absent = append(absent, explained{fmt.Sprintf("%s: %s, %s", d.Kind, d.What, times(d.Count)), d.Hint})
	}
	for _, change := range r.Changes {
		changes = append(changes, explained{change.What, change.Reason})
	}
	explain("Denied", denials)
	explain("Absent, which most programs do without", absent)
	if withChanges {
		explain("Changed in the request", changes)
	}
}

func droppedCapabilities(r record.Report) (names []string) {
	for _, change := range r.Changes {
		if name, ok := strings.CutPrefix(change.What, "dropped CAP_"); ok && !slices.Contains(names, "CAP_"+name) {
			names = append(names, "CAP_"+name)
		}
	}
	return names
}

func title(c record.Container) string {
	if name := strings.Trim(c.Pod+"/"+c.Name, "/"); name != "" {
		return fmt.Sprintf("%s (%.12s)", name, c.ID)
	}
	return c.ID
}

func times(count uint64) string {
	if count == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", count)
}
