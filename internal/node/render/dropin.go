package render

import (
	"hardened/hooks/record"
	"hardened/policy"
	"strings"
)

// fixed is something that a container did not get, with its fix.
type fixed struct {
	what string
	fix  *policy.Fix
}

func fixesOf(r record.Report, withChanges bool) (all []fixed) {
	// The first release recorded only the words of a fix.
	add := func(what string, fix *policy.Fix, hint string) {
		if fix == nil && hint != "" {
			fix = &policy.Fix{Advice: hint}
		}
		if fix != nil {
			all = append(all, fixed{what, fix})
		}
	}
	add(verdict(r), r.Fix, r.Hint)
	if len(all) == 0 && (r.Verdict == record.Refused || r.Verdict == record.PolicyViolation) {
		add(verdict(r), nil, "the line above says what is wrong")
	}
	for _, d := range r.Denials {
		add(describe(d), d.Fix.Get(), d.Hint)
	}
	// Programs probe for absent calls and do without, so another cause is likelier.
	if len(all) == 0 {
		for _, d := range r.Absent {
			add(describe(d), d.Fix.Get(), d.Hint)
		}
	}
	if withChanges {
		for _, change := range r.Changes {
			add(change.What, change.Fix.Get(), "")
		}
	}
	return all
}

// DropIn returns what `hardened why --fix` prints: a file for conf.d with every fix of some containers.
// Its comments say what each was denied, and what the file cannot do.
func DropIn(reports []record.Report, withChanges bool) string {
	var p page
	var fixes []*policy.Fix
	for _, r := range reports {
		own := fixesOf(r, withChanges)
		if len(own) == 0 {
			p.line("# %s was denied nothing that the monitor saw.", Title(r.Container))
			if dropped := droppedCapabilities(r); dropped != "" {
				p.line("#   It lacked %s.", dropped)
			}
			continue
		}
		title := Title(r.Container)
		if r.Profile != "" { // it has none if it was refused before one was chosen
			title += ", under the profile " + r.Profile
		}
		p.line("# %s:", title)
		for _, f := range own {
			p.line("#   %s", f.what)
			if rest := beyondConfig(*f.fix); rest != "" {
				p.line("#     %s", rest)
			}
			fixes = append(fixes, f.fix)
		}
	}
	if tables := policy.DropIn(fixes); tables != "" {
		p.line("#")
		p.line("# A container chooses what it tries, so delete what this one should not have.")
		p.line("# Then save this as a new .toml file in /etc/hardened/conf.d. It applies to the next container.")
		p.WriteString("\n" + tables + "\n")
	}
	return p.String()
}

func beyondConfig(fix policy.Fix) string {
	switch {
	case len(fix.Edits) == 0:
		return "not mended here: " + fix.String()
	case len(fix.Asks) > 0:
		return "the request must also have " + strings.Join(fix.Asks, " and ")
	}
	return fix.Advice
}
