// Package render puts records into words for a terminal. Nothing that a container chose can act on that terminal.
package render

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/node/budget"
	"hardened/internal/plaintext"
	"hardened/policy"
	"slices"
	"strings"
)

type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) {
	p.WriteString(plaintext.Line(fmt.Sprintf(format, args...)) + "\n")
}

// field writes one line of the summary, unless its value is empty.
func (p *page) field(name, value string) {
	if value != "" {
		p.line("%-10s %s", name, value)
	}
}

// item is something in a list, and then what is said about it.
type item []string

func (p *page) list(title string, items []item) {
	if len(items) > 0 {
		p.line("")
		p.line("%s", title)
	}
	for _, lines := range items {
		p.line("  %s", lines[0])
		for _, remark := range lines[1:] {
			if remark != "" {
				p.line("    %s", remark)
			}
		}
	}
}

// Report returns what `hardened why` prints.
func Report(r record.Report, withChanges bool) string {
	var p page
	p.field("Container", Title(r.Container))
	p.field("Step", r.Step)
	p.field("Owner", r.Owner)
	p.field("Profile", r.Profile)
	p.field("Verdict", verdict(r))
	p.field("", r.Hint)
	if r.ExitCode != nil {
		p.field("Exit code", fmt.Sprint(*r.ExitCode))
	}
	if r.Verdict != record.Refused {
		p.field("Risk", string(r.Risk))
		p.field("Usage", usage(r.Usage))
	}
	if !withChanges {
		p.field("Dropped", droppedCapabilities(r))
	}
	secret := func(c policy.Change) string { return c.PlainSecret }
	const inPlain = ", passed in plain; a credential in the profile would keep such a key out of the container"
	p.field("Secrets", listChanges(r, secret, inPlain))
	p.field("Egress", egress(r))

	var indicators, changes []item
	for _, i := range r.Indicators {
		indicators = append(indicators, item{fmt.Sprintf("%s (%s): %s", i.Pattern, i.Severity, i.Evidence)})
	}
	p.list("Indicators", indicators)
	p.list("Waiting for your answer", waiting(r))
	p.list("Denied", denials(r, r.Denials))
	p.list("Absent, which most programs do without", denials(r, r.Absent))
	p.list("Gained privileges, as the profile permits", elevations(r))
	listed, unlisted := traffic(r)
	p.list("Unlisted, and let through", unlisted)
	p.list("Reached", listed)
	if withChanges {
		for _, change := range r.Changes {
			changes = append(changes, item{change.What, change.Reason})
		}
		p.list("Changed in the request", changes)
	}
	if slices.ContainsFunc(fixesOf(r, withChanges), func(f fixed) bool { return len(f.fix.Edits) > 0 }) {
		p.line("")
		p.line("A change to the config applies to the next container. A running one keeps its profile.")
		p.line("For all of these changes as one drop-in, run: hardened why --fix %s", r.Query())
	}
	if r.Unlisted == policy.UnlistedRecord {
		p.line("")
		p.line("For a drop-in that allows what it reached and denies the rest, run: hardened learn --name NAME %s",
			plaintext.ShellWords(r.Query()))
	}
	return p.String()
}

// Title names a container as people know it.
func Title(c record.Container) string {
	if name := strings.Trim(c.Pod+"/"+c.Name, "/"); name != "" {
		return fmt.Sprintf("%s (%.12s)", name, c.ID)
	}
	return c.ID
}

// OwnedTitle adds the caller of the sandbox service whose container it is.
func OwnedTitle(c record.Container) string {
	if c.Owner == "" {
		return Title(c)
	}
	return Title(c) + " of " + c.Owner
}

// Size writes a number of bytes.
func Size(bytes int64) string { return budget.Bytes.Format(bytes) }

func verdict(r record.Report) string {
	switch r.Verdict {
	case record.Running, record.Exited, record.Refused: // their reasons begin with the same word
		return r.Reason
	}
	return fmt.Sprintf("%s: %s", r.Verdict, r.Reason)
}

func usage(u record.Usage) string {
	if u == (record.Usage{}) {
		return ""
	}
	var parts []string
	for _, b := range budget.All {
		if b.InSummary != "" {
			parts = append(parts, fmt.Sprintf(b.InSummary, b.Unit().Format(*b.Used(&u))))
		}
	}
	const afterTimes = 2
	return strings.Join(slices.Insert(parts, afterTimes, Size(u.MemoryPeakBytes)+" of memory at most"), ", ")
}

// droppedCapabilities may list one that a person added, since the request does not tell it from an engine's default.
func droppedCapabilities(r record.Report) string {
	subject := func(c policy.Change) string { return c.Subject }
	return listChanges(r, subject, ", even if asked for; --changes says what would permit them")
}

// listChanges joins the names that some of a report's changes have, and adds a remark if there are any.
func listChanges(r record.Report, nameOf func(policy.Change) string, remark string) string {
	var names []string
	for _, change := range r.Changes {
		if name := nameOf(change); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return strings.Join(names, ", ") + remark
}

func denials(r record.Report, list []record.Denial) (items []item) {
	for _, d := range list {
		lines := item{describe(d) + ", " + times(d.Count), d.Hint}
		if fix := d.Fix.Get(); fix != nil {
			if sharesList(r, fix) {
				fix.InPlace = "" // each whole line would undo the other, whereas exceptions add up
			}
			lines[1] = fix.String()
			if fix.Allow != "" && r.Verdict == record.Running {
				arguments := plaintext.ShellWords(r.Query(), fix.Allow)
				lines = append(lines, "for this container, run: hardened allow "+arguments)
			}
		}
		items = append(items, lines)
	}
	return items
}

// sharesList reports whether another of a report's fixes edits one of the same keys.
func sharesList(r record.Report, fix *policy.Fix) bool {
	own := fix.Value()
	for _, d := range slices.Concat(r.Denials, r.Absent) {
		other := d.Fix.Get()
		if other == nil || d.Fix == own {
			continue
		}
		for _, edit := range other.Edits {
			if slices.ContainsFunc(fix.Edits, func(e policy.Edit) bool { return e.Key == edit.Key }) {
				return true
			}
		}
	}
	return false
}

func describe(d record.Denial) string { return fmt.Sprintf("%s: %s", d.Kind, d.What) }

func elevations(r record.Report) (items []item) {
	for _, e := range r.Elevations {
		items = append(items, item{describeElevation(e) + ", " + times(e.Count)})
	}
	return items
}

func describeElevation(e record.Elevation) string {
	switch {
	case e.Program == "":
		return "further programs"
	case e.IsSetgid:
		return "the setgid program " + e.Program
	}
	return "the setuid program " + e.Program
}

func times(count uint64) string {
	if count == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", count)
}
