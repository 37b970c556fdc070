package learn

import (
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/node/render"
	"hardened/policy"
	"maps"
	"path"
	"slices"
	"strings"
)

// Allowlist takes a profile from recording unlisted egress to denying it. It does so by exceptions, whose lists
// add to the profile's, so that no file is edited and no container has to choose another profile.
type Allowlist struct {
	// Name is that of the group.
	Name  string
	Reach *Reach
	// Under is the runs' profile, and Exceptions are those to it.
	Under      *policy.Profile
	Exceptions []policy.Exception
	// IsWholeProfile means that the runs stand for all that uses the profile, and not only for their own kind.
	IsWholeProfile bool
}

// DropIn returns a file for conf.d. A container gets the hosts of others only if the whole profile records.
func (a Allowlist) DropIn() string {
	var page page
	if a.IsWholeProfile && a.unlistedFor(policy.EveryCaller) == policy.UnlistedRecord {
		a.writeForAll(&page)
	} else {
		a.writeForEach(&page)
	}
	return page.String()
}

func (a Allowlist) writeForAll(page *page) {
	selectors := []string{policy.EveryCaller}
	for _, e := range a.recordingExceptions() { // each outranks the exception for all
		hasRun := slices.ContainsFunc(slices.Collect(maps.Keys(a.Reach.callers)), e.AppliesTo)
		if hasRun && !slices.Contains(selectors, e.Selector) {
			selectors = append(selectors, e.Selector)
		}
	}
	a.introduce(page, selectors)
	a.writeShared(page, policy.EveryCaller, newGroup(a.Name, a.Reach, a.room()), false)
	for _, selector := range selectors[1:] {
		page.line("")
		page.comment("This ends the recording of these containers too.")
		page.line("[[exceptions.%s.%s]]", a.Under.Name, quote(selector))
		page.line("network.unlisted = %q", policy.UnlistedDeny)
	}
}

func (a Allowlist) writeForEach(page *page) {
	selectors := slices.Sorted(maps.Keys(a.Reach.parts))
	a.introduce(page, selectors)
	for _, selector := range selectors {
		group := newGroup(a.Name, a.Reach.parts[selector], a.room())
		group.hasGaps = group.hasGaps || a.Reach.hasGaps || a.Reach.hasLost
		if len(selectors) == 1 {
			a.writeShared(page, selector, group, a.asks(group.reach))
			return
		}
		a.beginException(page, selector, a.asks(group.reach))
		group.writeCautions(page)
		group.writeEntries(page, "network.allow")
		group.writeNames(page, "network.", policy.Network{})
	}
}

func (a Allowlist) introduce(page *page, selectors []string) {
	page.comment("Learned from %s under %s. Review it, and save it as %s/conf.d/%s.",
		render.Count(a.Reach.Runs, "run"), a.Under.Name, layout.ConfigDir, a.fileName(selectors))
	if risky := a.Reach.risky; len(risky) > 0 {
		page.comment("CAUTION: the risk was not low in %s, and this allows what was reached there.", someOf(risky))
	}
	if unfinished := a.Reach.unfinished; len(unfinished) > 0 {
		page.comment("A whole run may need more, since this includes %s that failed or had not ended.",
			someOf(unfinished))
	}
	if !a.IsWholeProfile && !slices.Contains(selectors, policy.EveryCaller) {
		return
	}
	for _, e := range a.recordingExceptions() {
		if !slices.Contains(selectors, e.Selector) {
			page.comment("CAUTION: [[%s]] goes on recording, since the runs do not stand for it.", e.Table)
		}
	}
}

// writeShared writes the file's one group, and the exception that has it.
func (a Allowlist) writeShared(page *page, selector string, group group, keepsAsking bool) {
	group.writeCautions(page)
	group.write(page)
	a.beginException(page, selector, keepsAsking)
	if references := group.references(); references != nil {
		page.list("network.allow", references)
	}
	group.writeNames(page, "network.", policy.Network{})
}

func (a Allowlist) beginException(page *page, selector string, keepsAsking bool) {
	page.line("")
	heading := quote(selector)
	if selector == policy.EveryCaller {
		heading = selector
		page.comment("This is for every container under %s, and not for the profiles that extend it.", a.Under.Name)
	} else {
		page.comment("Other containers under %s stay as they are.", a.Under.Name)
	}
	page.line("[[exceptions.%s.%s]]", a.Under.Name, heading)
	if !keepsAsking {
		page.line("network.unlisted = %q", policy.UnlistedDeny)
	}
}

// asks reports whether the operator has since set "ask" for the callers of all of some runs.
func (a Allowlist) asks(reach *Reach) bool {
	for caller := range reach.callers {
		if a.unlistedFor(caller.Selectors()...) != policy.UnlistedAsk {
			return false
		}
	}
	return true
}

// unlistedFor returns what now holds for a caller with some selectors, the widest first.
func (a Allowlist) unlistedFor(selectors ...string) policy.Unlisted {
	unlisted := a.Under.Network.Unlisted
	for _, selector := range selectors {
		for _, e := range a.Exceptions {
			if e.Selector == selector && slices.ContainsFunc(e.Settings, setsUnlisted) {
				unlisted = e.Profile().Network.Unlisted
			}
		}
	}
	return unlisted
}

func setsUnlisted(s policy.Setting) bool { return s.Key == "network.unlisted" }

// room is what a group may have. A profile's list, with what its exceptions add, may have twice that.
func (a Allowlist) room() int {
	longest := len(a.Under.Network.Allow)
	for _, e := range a.Exceptions {
		longest = max(longest, len(e.Profile().Network.Allow))
	}
	return min(policy.MaxDestinations, 2*policy.MaxDestinations-longest)
}

func someOf(names []string) string {
	if len(names) == 1 {
		return fmt.Sprintf("1 run (%s)", names[0])
	}
	return fmt.Sprintf("%d runs (such as %s)", len(names), names[len(names)-1])
}

// recordingExceptions are those under a heading that records. Each keeps only its network.unlisted.
func (a Allowlist) recordingExceptions() (found []policy.Exception) {
	for _, e := range a.Exceptions {
		i := slices.IndexFunc(e.Settings, setsUnlisted)
		if i >= 0 && a.unlistedFor(e.Selector) == policy.UnlistedRecord {
			e.Settings = e.Settings[i : i+1]
			found = append(found, e)
		}
	}
	return found
}

// fileName sorts after each drop-in that records under one of the same headings, since the later file wins.
func (a Allowlist) fileName(selectors []string) string {
	own := "learned-" + a.Name + ".toml"
	name := own
	for _, e := range a.recordingExceptions() {
		folder, place := path.Split(e.Settings[0].Place)
		stem := place[:max(strings.LastIndex(place, ".toml:"), 0)]
		if path.Base(folder) == "conf.d" && slices.Contains(selectors, e.Selector) && stem+".toml" >= name {
			name = stem + "_" + own
		}
	}
	return name
}
