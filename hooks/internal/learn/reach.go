package learn

import (
	"cmp"
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/codes"
	"hardened/policy"
	"maps"
	"slices"
)

const (
	// lookupPort is that of the discard service. A name can be looked up only if it is allowed on some port.
	lookupPort = 9
	// maxUses bounds the memory that a whole audit log can take.
	maxUses = 1 << 17
)

// Reach sums up the unlisted destinations of any number of runs.
type Reach struct {
	// Runs is how many were added.
	Runs int
	uses map[policy.Destination]record.Traffic
	// notFound are names that the resolver did not know, and misnamed those that the check of names refused.
	notFound, misnamed map[policy.Host]bool
	callers            map[policy.Caller]bool
	// parts have the same runs by their callers' narrowest selector. All share the room that is left for uses.
	parts map[string]*Reach
	room  *int
	// risky and unfinished each have the names of some runs.
	risky, unfinished []string
	hasGaps           bool
	// hasLost means that some uses are in no part, since nothing says whose run they were.
	hasLost bool
}

// NewReach returns the sum of some runs.
func NewReach(runs ...record.Report) *Reach {
	r := emptyReach(new(maxUses))
	for _, run := range runs {
		r.Add(run)
	}
	return r
}

func emptyReach(room *int) *Reach {
	return &Reach{
		uses: map[policy.Destination]record.Traffic{}, callers: map[policy.Caller]bool{},
		notFound: map[policy.Host]bool{}, misnamed: map[policy.Host]bool{}, parts: map[string]*Reach{}, room: room,
	}
}

// Add takes in a run.
func (r *Reach) Add(run record.Report) {
	selector := run.Caller.Narrowest()
	if r.parts[selector] == nil {
		r.parts[selector] = emptyReach(r.room)
	}
	r.add(run)
	r.parts[selector].add(run)
}

// AddLost takes in one destination of a run that left no report.
func (r *Reach) AddLost(t record.Traffic) {
	r.hasLost = true
	r.addTraffic(t)
}

func (r *Reach) add(run record.Report) {
	r.Runs++
	r.callers[run.Caller] = true
	if run.Risk != record.LowRisk {
		r.risky = append(r.risky, nameOf(run))
	}
	if !isWhole(run) {
		r.unfinished = append(r.unfinished, nameOf(run))
	}
	for _, traffic := range run.Reached {
		r.addTraffic(traffic)
	}
	for _, denial := range run.Denials {
		if denial.Code == codes.OtherName {
			r.addHost(r.misnamed, denial.Subject)
		}
	}
}

func (r *Reach) addTraffic(t record.Traffic) {
	switch {
	case t.Kind == record.Further:
		r.hasGaps = true
	case !t.IsUnlisted:
	case t.Kind == record.FailedLookup:
		r.addHost(r.notFound, t.Destination)
	default:
		if destination, ok := entryFor(t); ok {
			r.count(destination, t)
		}
	}
}

// NoteGap says that some of what the runs reached is not known.
func (r *Reach) NoteGap() { r.hasGaps = true }

func (r *Reach) count(destination policy.Destination, t record.Traffic) {
	sum, isKnown := r.uses[destination]
	if !isKnown && !r.takeRoom() {
		r.hasGaps = true
		return
	}
	if isConnection(t) {
		sum.Kind = t.Kind
		sum.Connections += t.Connections
		sum.SentBytes += t.SentBytes
		sum.ReceivedBytes += t.ReceivedBytes
	}
	sum.NeedsPrivate = sum.NeedsPrivate || t.NeedsPrivate
	sum.NeedsUnchecked = sum.NeedsUnchecked || t.NeedsUnchecked
	r.uses[destination] = sum
}

func (r *Reach) takeRoom() bool {
	*r.room--
	return *r.room >= 0
}

// entryFor returns the least entry that allows some traffic. No text of a container's becomes more than one host.
func entryFor(t record.Traffic) (policy.Destination, bool) {
	parsed, err := policy.ParseDestinations(t.Destination)
	if err != nil {
		return policy.Destination{}, false
	}
	d := parsed[0]
	isName := d.Name != "" && d.Name == policy.Pattern(d.Name.Domain())
	if !isConnection(t) {
		return d.OnPorts(lookupPort, lookupPort), isName
	}
	return d, len(parsed) == 1 && d.LastPort == 0 && (isName || d.Addresses.IsSingleIP())
}

// isConnection leaves out a UDP socket that sent nothing. Programs connect one just to learn their own address.
func isConnection(t record.Traffic) bool {
	return t.Kind == record.TCP || t.Kind == record.UDP && t.SentBytes > 0
}

func (r *Reach) addHost(hosts map[policy.Host]bool, text string) {
	if host, err := policy.ParseHost(text); err == nil && !hosts[host] && r.takeRoom() {
		hosts[host] = true
	}
}

// entries returns as many destinations as there is room for, the most used first, and the number of the others.
func (r *Reach) entries(room int) (_ []policy.Destination, leftOut int) {
	isConnected := map[policy.Pattern]bool{}
	for d, sum := range r.uses {
		isConnected[d.Name] = isConnected[d.Name] || sum.Kind != ""
	}
	isNeedless := func(d policy.Destination) bool { return r.uses[d].Kind == "" && isConnected[d.Name] }
	all := slices.DeleteFunc(slices.Collect(maps.Keys(r.uses)), isNeedless)
	slices.SortFunc(all, func(a, b policy.Destination) int {
		return cmp.Or(cmp.Compare(r.uses[b].Connections, r.uses[a].Connections), byText(a, b))
	})
	room = min(max(room, 0), len(all))
	return all[:room], len(all) - room
}

func byText(a, b policy.Destination) int { return cmp.Compare(a.String(), b.String()) }

func nameOf(run record.Report) string { return cmp.Or(run.Name, fmt.Sprintf("%.12s", run.ID)) }

// isWhole reports whether a run succeeded, or was stopped as a server is.
func isWhole(run record.Report) bool {
	return run.Verdict == record.Signaled || run.Verdict == record.Exited && run.ExitCode != nil && *run.ExitCode == 0
}
