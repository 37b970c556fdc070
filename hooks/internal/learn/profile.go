// Package learn writes the profile under which some runs would have done the same, and little else.
package learn

import (
	"fmt"
	"hardened/hooks/internal/behaviour"
	"hardened/hooks/record"
	"hardened/internal/codes"
	"hardened/internal/layout"
	"hardened/internal/syscalls"
	"hardened/policy"
	"net"
	"reflect"
	"slices"
	"strings"
)

// Lesson is what a profile is written from.
type Lesson struct {
	Name string
	// Runs each have a behaviour and limits.
	Runs []record.Report
	// Under is their profile, and Default the one that is extended if no other is named.
	Under, Default *policy.Profile
	// Exceptions are those to Under.
	Exceptions []policy.Exception
	// Baseline is the file that the profile is to name, if any.
	Baseline string
}

// Behaviour merges that of the runs.
func (l Lesson) Behaviour() record.Behaviour {
	var all []record.Behaviour
	for _, run := range l.Runs {
		all = append(all, *run.Behaviour)
	}
	return behaviour.Merge(all...)
}

// Profile returns a file for conf.d.
func (l Lesson) Profile() string {
	var page page
	did := l.Behaviour()
	places := placesOf(did, l.Under)
	listed := l.listedHosts()
	group := newGroup(l.Name, NewReach(l.Runs...), policy.MaxDestinations-len(listed))
	l.introduce(&page, did)
	group.writeCautions(&page)
	page.line("selectable = [%q]", l.Name)
	group.write(&page)
	page.table("profiles." + l.Name)
	if l.mustExtend() {
		page.line("extends = %q", l.Under.Name)
		page.line("learn = false")
	}
	if l.Baseline != "" {
		page.line("baseline = %s", quote(l.Baseline))
	}
	if l.needsNewPrivileges() {
		page.comment("There is no list of programs, since permit.new_privileges rules one out.")
	} else {
		writePrograms(&page, did, places.writable)
	}
	writeSyscalls(&page, did)
	page.table("profiles." + l.Name + ".filesystem")
	places.write(&page, l.Under)
	if l.Under.Network.Mode == policy.NetworkAllowlist || len(did.DeniedHosts) > 0 {
		page.table("profiles." + l.Name + ".network")
		l.writeHosts(&page, did, listed, group)
	}
	page.table("profiles." + l.Name + ".limits")
	writeLimits(&page, l.Runs, did)
	l.writeDenials(&page, did)
	l.writeExceptions(&page)
	return page.String()
}

func (l Lesson) introduce(page *page, did record.Behaviour) {
	var names []string
	for _, run := range l.Runs {
		names = append(names, nameOf(run))
	}
	page.comment("Learned from %s. Review it, and save it as %s/conf.d/%s.toml.",
		strings.Join(names, ", "), layout.ConfigDir, l.Name)
	for i, run := range l.Runs {
		switch {
		case run.Risk != record.LowRisk:
			page.comment("CAUTION: the risk of %s was %s, and this permits what it did.", names[i], run.Risk)
		case run.Verdict == record.Running:
			page.comment("A whole run may need more: %s is %s.", names[i], run.Reason)
		case !isWhole(run):
			page.comment("A whole run may need more: %s %s.", names[i], run.Reason)
		}
	}
	if did.HasGaps {
		page.comment("CAUTION: the runs did more than can be recorded, so this is not all that they need.")
	}
}

// mustExtend reports whether the runs' profile has anything of its own that the learned one does not replace.
func (l Lesson) mustExtend() bool {
	under := *l.Under
	under.Name = l.Default.Name
	under.Learns = false
	under.Network.Allow = l.Default.Network.Allow
	under.Network.Peers = l.Default.Network.Peers
	under.Network.Unlisted = l.Default.Network.Unlisted
	under.Written = l.Default.Written // it only spells the lists
	denies := func(e policy.Exception) bool { return slices.ContainsFunc(e.Settings, isDeny) }
	return !reflect.DeepEqual(&under, l.Default) || slices.ContainsFunc(l.Exceptions, denies)
}

// isDeny reports whether a setting is the one that an heir gets of an exception.
func isDeny(s policy.Setting) bool { return s.Key == "network.deny" }

// needsNewPrivileges looks at the runs too, which may have had the permit from an exception.
func (l Lesson) needsNewPrivileges() bool {
	hasElevations := func(run record.Report) bool { return len(run.Elevations) > 0 }
	return l.Under.Permit.NewPrivileges || slices.ContainsFunc(l.Runs, hasElevations)
}

func writeSyscalls(page *page, did record.Behaviour) {
	var calls []string
	for _, program := range did.Programs {
		calls = append(calls, program.Syscalls...)
	}
	calls = slices.DeleteFunc(behaviour.Union(calls), syscalls.IsEssential)
	page.comment("These, and the few that every program needs. Any other fails, and hardened why lists it.")
	page.list("syscalls", calls)
}

// listedHosts are those that the runs reached by a rule.
func (l Lesson) listedHosts() (hosts []string) {
	for _, run := range l.Runs {
		// Under "record", a program's hosts include all that it tried. They never include a name over UDP.
		isRecorded := run.Unlisted == policy.UnlistedRecord
		for _, program := range run.Behaviour.Programs {
			if !isRecorded {
				hosts = append(hosts, program.Hosts...)
			}
		}
		for _, t := range run.Reached {
			entry, ok := entryFor(t)
			if ok && isConnection(t) && !t.IsUnlisted && (isRecorded || t.Kind == record.UDP && entry.Name != "") {
				hosts = append(hosts, entry.String())
			}
		}
	}
	if l.Under.Network.Peers && slices.ContainsFunc(hosts, l.mayBePeer) {
		hosts = append(hosts, policy.PeersEntry)
	}
	return behaviour.Union(hosts)
}

// mayBePeer reports whether no entry of the runs' profile explains how a host was reached.
func (l Lesson) mayBePeer(host string) bool {
	entries := slices.Clone(l.Under.Network.Allow)
	for _, mock := range l.Under.Network.Mocks {
		entries = append(entries, mock.Host)
	}
	for _, e := range l.appliedExceptions() {
		entries = append(entries, e.Profile().Network.Allow...)
	}
	reached, err := policy.ParseDestinations(host)
	return err == nil && !slices.ContainsFunc(entries, func(d policy.Destination) bool { return d.Covers(reached[0]) })
}

func (l Lesson) appliedExceptions() (applied []policy.Exception) {
	for _, e := range l.Exceptions {
		if slices.ContainsFunc(l.Runs, func(run record.Report) bool { return e.AppliesTo(run.Caller) }) {
			applied = append(applied, e)
		}
	}
	return applied
}

func (l Lesson) writeHosts(page *page, did record.Behaviour, listed []string, group group) {
	if l.Under.Network.Mode == policy.NetworkAllowlist {
		if l.Under.Network.Unlisted != "" || l.Default.Network.Unlisted != "" {
			page.line("unlisted = %q", policy.UnlistedDeny)
		}
		page.list("allow", slices.Concat(listed, group.references()))
		group.writeNames(page, "", l.Under.Network)
	}
	if len(did.DeniedHosts) > 0 {
		page.comment("These were denied, and still are. Add to allow those that the job should reach:")
	}
	for _, host := range did.DeniedHosts {
		page.comment("  %s,", quote(host))
	}
}

// writeExceptions lists those that applied to a run. They are left to a person, since each loosens a profile.
func (l Lesson) writeExceptions(page *page) {
	for _, e := range l.appliedExceptions() {
		settings := slices.DeleteFunc(slices.Clone(e.Settings), isDeny)
		if len(settings) > 0 {
			page.line("")
			page.comment("This profile does not inherit these keys of [[%s]]. Copy what the job needs:", e.Table)
		}
		for _, setting := range settings {
			page.comment("  %s = %s", setting.Key, setting.Value)
		}
	}
}

// writeDenials lists what the profile does not turn into a suggestion elsewhere.
func (l Lesson) writeDenials(page *page, did record.Behaviour) {
	isListed := map[string]bool{}
	for _, destination := range did.DeniedHosts {
		host, _, _ := net.SplitHostPort(destination)
		isListed[host] = true
	}
	var denied []string
	for _, run := range l.Runs {
		for _, denial := range run.Denials {
			isConnection := denial.Code == codes.Connection || denial.Code == codes.Address
			if denial.Kind != record.DNSDenial && (!isConnection || !isListed[denial.Subject]) {
				denied = append(denied, fmt.Sprintf("%s: %s", denial.Kind, denial.What))
			}
		}
	}
	if len(denied) > 0 {
		page.line("")
		page.comment("Also denied, then and now; hardened why says what would permit each:")
	}
	for _, text := range behaviour.Union(denied) {
		page.comment("  %s", text)
	}
}
