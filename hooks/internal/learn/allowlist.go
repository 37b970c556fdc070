package learn

import (
	"fmt"
	"hardened/hooks/internal/behaviour"
	"hardened/internal/codes"
	"hardened/internal/layout"
	"hardened/internal/node/render"
	"hardened/policy"
	"path"
	"slices"
	"strings"
)

const everyCaller = "all"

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

// DropIn returns a file for conf.d.
func (a Allowlist) DropIn() string {
	var page page
	selectors := a.selectors()
	group := newGroup(a.Name, a.Reach, a.room())
	page.comment("Learned from %s under %s. Review it, and save it as %s/conf.d/%s.",
		render.Count(a.Reach.Runs, "run"), a.Under.Name, layout.ConfigDir, a.fileName(selectors))
	if risky := a.Reach.risky; len(risky) > 0 {
		page.comment("CAUTION: the risk was not low in %s, and this allows what was reached there.", someOf(risky))
	}
	if unfinished := a.Reach.unfinished; len(unfinished) > 0 {
		page.comment("A whole run may need more, since this includes %s that failed or had not ended.",
			someOf(unfinished))
	}
	group.writeCautions(&page)
	group.write(&page)
	for _, selector := range selectors {
		page.line("")
		heading := quote(selector)
		if selector == everyCaller {
			heading = selector
			page.comment("This is for every container under %s, and not for the profiles that extend it.", a.Under.Name)
		} else {
			page.comment("Other containers under %s stay as they are.", a.Under.Name)
		}
		page.line("[[exceptions.%s.%s]]", a.Under.Name, heading)
		page.line("network.unlisted = %q", policy.UnlistedDeny)
		if references := group.references(); references != nil {
			page.list("network.allow", references)
		}
		group.writeNames(&page, "network.", policy.Network{})
	}
	return page.String()
}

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

// selectors are wide enough to outrank whatever had the runs record, and give the hosts to nobody else.
func (a Allowlist) selectors() (selectors []string) {
	recording := a.recordingExceptions()
	if a.IsWholeProfile && a.Under.Network.Unlisted == policy.UnlistedRecord {
		selectors = append(selectors, everyCaller)
	}
	for caller := range a.Reach.callers {
		if !a.IsWholeProfile {
			selectors = append(selectors, narrowest(caller))
			continue
		}
		var own []string
		for _, e := range recording {
			if e.AppliesTo(caller) {
				own = append(own, e.Selector)
			}
		}
		if own == nil {
			own = []string{everyCaller}
		}
		selectors = append(selectors, own...)
	}
	return behaviour.Union(selectors)
}

// narrowest returns the selector that a fix for the caller has.
func narrowest(caller policy.Caller) string {
	profile := policy.Profile{Origin: policy.Origin{Caller: caller}}
	return profile.FixFor(policy.Attempt{Code: codes.PrivateAddress}).Selector
}

// recordingExceptions each keep only the setting that makes them record.
func (a Allowlist) recordingExceptions() (found []policy.Exception) {
	for _, e := range a.Exceptions {
		i := slices.IndexFunc(e.Settings, func(s policy.Setting) bool { return s.Key == "network.unlisted" })
		if i >= 0 && e.Profile().Network.Unlisted == policy.UnlistedRecord {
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
