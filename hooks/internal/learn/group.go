package learn

import (
	"hardened/hooks/internal/behaviour"
	"hardened/hooks/record"
	"hardened/internal/node/render"
	"hardened/policy"
	"maps"
	"slices"
)

// maxRemarks bounds a list in comments.
const maxRemarks = 32

// group is the table of destinations that some runs reached unlisted.
type group struct {
	name    string
	reach   *Reach
	entries []policy.Destination
	leftOut int
	hasGaps bool
}

func newGroup(name string, reach *Reach, room int) group {
	g := group{name: name, reach: reach, hasGaps: reach.hasGaps}
	g.entries, g.leftOut = reach.entries(room)
	slices.SortFunc(g.entries, byText)
	return g
}

// references are what allow needs in order to have the group.
func (g group) references() []string {
	if len(g.entries) == 0 {
		return nil
	}
	return []string{"@" + g.name}
}

func (g group) writeCautions(page *page) {
	if g.hasGaps {
		page.comment("CAUTION: not every destination of the runs was recorded, so some may be missing here.")
	}
	if g.leftOut > 0 {
		page.comment("CAUTION: the list has room for %d destinations, so it lacks the %d least used.",
			len(g.entries), g.leftOut)
	}
	if g.hasGaps || g.leftOut > 0 {
		page.comment("Those will be denied. A wildcard or a range can stand for many, and you can then record again.")
	}
}

func (g group) write(page *page) {
	if len(g.entries) > 0 {
		page.table("destinations." + g.name)
		g.writeEntries(page, "allow")
	}
}

func (g group) writeEntries(page *page, key string) {
	if len(g.entries) == 0 {
		return
	}
	page.line("%s = [", key)
	width := 0
	for _, d := range g.entries {
		width = max(width, len(quote(d.String())+","))
	}
	for _, d := range g.entries {
		page.line("  %-*s # %s", width, quote(d.String())+",", remarkOn(g.reach.uses[d]))
	}
	page.line("]")
}

func remarkOn(sum record.Traffic) string {
	switch {
	case sum.Kind == "":
		return "only looked up; an entry needs a port, and this one is discard"
	case sum.Connections == 0:
		return "its counts were lost"
	case sum.SentBytes == 0 && sum.ReceivedBytes == 0:
		return render.Count(int(sum.Connections), "connection") + " that moved no bytes, and may have failed"
	}
	return render.Amounts(sum)
}

// writeNames writes the keys about the group's names. Each key has a prefix, and a list repeats what is inherited.
func (g group) writeNames(page *page, prefix string, inherited policy.Network) {
	needsPrivate := map[policy.Pattern]bool{}
	for d, sum := range g.reach.uses {
		needsPrivate[d.Name] = needsPrivate[d.Name] || sum.NeedsPrivate
	}
	var private, lookedUp, unchecked []policy.Pattern
	for _, d := range g.entries {
		if d.Name != "" && g.reach.uses[d].NeedsUnchecked {
			unchecked = append(unchecked, d.Name)
		}
		switch {
		case d.Name == "" || !needsPrivate[d.Name]:
		case g.reach.uses[d].Kind == "":
			lookedUp = append(lookedUp, d.Name)
		default:
			private = append(private, d.Name)
		}
	}
	if len(private) > 0 {
		page.comment("These may resolve to a private address, as they did, or to the node.")
		page.list(prefix+"private", behaviour.Union(texts(inherited.Private), texts(private)))
	}
	if len(lookedUp) > 0 {
		page.comment("Some names had a private address, but were only looked up. If they need it, use this list:")
		page.suggestList(prefix+"private", behaviour.Union(texts(inherited.Private), texts(private), texts(lookedUp)))
	}
	if len(unchecked) > 0 {
		page.comment("Connections to these named another host, as to a proxy or its backend. They may go on doing so.")
		page.list(prefix+"unchecked", behaviour.Union(texts(inherited.Unchecked), texts(unchecked)))
	}
	if misnamed := texts(slices.Sorted(maps.Keys(g.reach.misnamed))); len(misnamed) > 0 {
		page.comment("Connections to these did not name their host, and are still denied. If they should pass:")
		page.suggestList(prefix+"unchecked", behaviour.Union(texts(inherited.Unchecked), texts(unchecked), misnamed))
	}
	notFound := slices.Sorted(maps.Keys(g.reach.notFound))
	notFound = slices.DeleteFunc(notFound, func(host policy.Host) bool {
		_, wasFoundToo := needsPrivate[policy.Pattern(host)]
		return wasFoundToo
	})
	if len(notFound) > 0 {
		page.comment("These names were not found, and are left out:")
	}
	for _, host := range notFound[:min(len(notFound), maxRemarks)] {
		page.comment("  %s", host)
	}
	if len(notFound) > maxRemarks {
		page.comment("  and %d more", len(notFound)-maxRemarks)
	}
}

func texts[Name ~string](names []Name) (all []string) {
	for _, name := range names {
		all = append(all, string(name))
	}
	return all
}
