package main

import (
	"errors"
	"fmt"
	"hardened/hooks"
	"hardened/hooks/record"
	"hardened/internal/layout"
	"hardened/internal/node/render"
	"hardened/policy"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
)

var auditEvents = []record.Event{
	record.EventCreate, record.EventStart, record.EventExec, record.EventUpdate, record.EventPause, record.EventResume,
	record.EventRefusal, record.EventDenial, record.EventIndicator, record.EventKill, record.EventEnd,
	record.EventDelete, record.EventElevation, record.EventEgress, record.EventUnlisted, record.EventAsk,
	record.EventCall,
	record.EventMonitor,
}

func auditCommand() *cli.Command {
	listing := []cli.Flag{
		stringFlag("container", "only entries about `CONTAINER`: an id, a prefix of one, a name or namespace/pod"),
		listFlag("event", "only these `EVENTS`, such as denial,kill"),
		stringFlag("severity", "only indicators of `SEVERITY` and above: low, medium, high or critical"),
		stringFlag("since", "only entries since `TIME`, such as 10m or \"2026-01-31 08:00\""),
		&cli.IntFlag{Name: "last", Aliases: []string{"n"}, Usage: "only the last `N` that match", DefaultText: "all"},
		boolFlag("follow", "wait for more", "f"),
	}
	verifying := []cli.Flag{
		listFlag("head", "with verify: the log must still hold the head `SEQ:HASH`"),
		stringFlag("heads", "with verify: the same for each head in `FILE`, an extract of the system log; - is stdin"),
	}
	return &cli.Command{
		Name: "audit", Usage: "list, follow or check the audit log", ArgsUsage: "[verify]",
		Description: "verify checks that no entry has been edited, removed or moved.\n" +
			"The log is " + layout.RecordsDir + "/audit.jsonl, with one JSON entry on each line.",
		Flags: slices.Concat([]cli.Flag{jsonFlag()}, listing, verifying),
		Action: withArguments(0, 1, func(c *cli.Context) error {
			switch word := c.Args().First(); {
			case word == "verify":
				return unlessSet(c, listing, "does not go with verify, which checks the whole log", verifyAudit)
			case c.Args().Present():
				const format = "unknown command %q; try: %[2]s verify, or %[2]s --container NAME"
				return fmt.Errorf(format, word, c.Command.HelpName)
			}
			return unlessSet(c, verifying, "goes only with verify", listAudit)
		}),
	}
}

// unlessSet acts unless one of some flags is set.
func unlessSet(c *cli.Context, flags []cli.Flag, why string, action cli.ActionFunc) error {
	for _, flag := range flags {
		if name := flag.Names()[0]; c.IsSet(name) {
			return fmt.Errorf("--%s %s", name, why)
		}
	}
	return action(c)
}

func listAudit(c *cli.Context) error {
	query, err := auditQuery(c)
	if err != nil {
		return err
	}
	var damage error
	for entry, err := range hooks.Audit(c.Context, query) {
		if errors.Is(err, hooks.ErrDamagedEntry) {
			report(err)
			damage = fmt.Errorf("the log is damaged; to see where, run: %s verify", c.Command.HelpName)
			continue
		} else if err != nil {
			return suggestRoot(err)
		}
		line := string(entry.Line)
		if !c.Bool("json") {
			line = render.Entry(entry.Entry)
		}
		if _, err := fmt.Fprintln(c.App.Writer, line); err != nil {
			return err
		}
	}
	return damage
}

func auditQuery(c *cli.Context) (query hooks.AuditQuery, err error) {
	query = hooks.AuditQuery{
		Container: c.String("container"), Severity: strings.ToLower(c.String("severity")),
		Last: c.Int("last"), Follow: c.Bool("follow"),
	}
	switch {
	case c.IsSet("container") && query.Container == "":
		return query, errors.New("--container is empty; leave it out to mean every container")
	case c.IsSet("last") && query.Last < 1:
		return query, errors.New("--last must be 1 or more; for new entries alone, use --follow --since now")
	}
	for _, list := range c.StringSlice("event") {
		for word := range strings.SplitSeq(strings.ToLower(list), ",") {
			event := record.Event(strings.TrimSpace(word))
			if !slices.Contains(auditEvents, event) {
				valid := strings.Trim(fmt.Sprint(auditEvents), "[]")
				return query, fmt.Errorf("unknown event %q (valid: %s)", event, valid)
			}
			query.Events = append(query.Events, event)
		}
	}
	if c.IsSet("since") {
		query.Since, err = parseSince(c.String("since"), time.Now())
	}
	return query, err
}

// parseSince takes a time with no zone to be in that of now.
func parseSince(text string, now time.Time) (time.Time, error) {
	if text == "now" {
		return now, nil
	}
	if age, err := policy.ParseDuration(text); err == nil {
		return now.Add(-age), nil
	}
	formats := []string{time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", time.DateOnly}
	for _, format := range formats {
		if moment, err := time.ParseInLocation(format, text, now.Location()); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf(
		`--since: %q is not a length of time, such as 10m, nor a moment, such as "2026-01-31 08:00"`, text)
}
