package assess

import (
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/record"
	"hardened/policy"
	"net/netip"
	"slices"
	"syscall"
)

// MaxDestinations is how many the kernel counts one by one. So many look-ups of each outcome are listed, too.
const MaxDestinations = 256

// mostRefused is more than a client sends before the gate's refusal resets it. Past that, a peer that the gate has not
// named is summed up with the further ones, so that no upload goes unlisted.
const mostRefused = 64 << 10

// Traffic is what the kernel has counted.
type Traffic struct {
	Uploaded int64
	// Destinations only grows, and each keeps its place.
	Destinations     []Tally
	Further, Inbound Tally
}

// Tally is what has passed between the container and one peer.
type Tally struct {
	// Peer is the one that the container asked for, and so may be a synthetic address.
	Peer     netip.AddrPort
	Protocol int
	// IsGated means that the bytes went to the gate, which may have refused them.
	IsGated bool
	// IsUnlisted means that the address passed only because network.unlisted is "record".
	IsUnlisted                  bool
	Connections, Sent, Received uint64
}

// destination is what a tally counts. It is settled at the first sight, since rules and addresses change.
type destination struct {
	policy.Destination
	IsUnlisted bool `json:"IsUnlisted,omitempty"`
}

// lookup is a name that passed only because network.unlisted is "record".
type lookup struct {
	Host           policy.Host `json:"Host"`
	IsFound        bool        `json:"IsFound,omitempty"`
	NeedsPrivate   bool        `json:"NeedsPrivate,omitempty"`
	NeedsUnchecked bool        `json:"NeedsUnchecked,omitempty"`
}

func (s *State) observeTraffic(traffic Traffic) {
	for slot, tally := range traffic.Destinations {
		if _, isKnown := s.Destinations[slot]; !isKnown && !tally.IsGated {
			d, isUnlisted := s.Passage(tally.Peer)
			s.settle(slot, tally, destination{d, isUnlisted || tally.IsUnlisted})
		}
	}
}

// GatePassage takes in what a gate has let through. For a connection it follows an observation.
func (s *State) GatePassage(passage gateapi.Passage, isUnlisted bool) {
	if !passage.Origin.IsValid() {
		s.noteLookup(lookup{passage.Host, passage.IsFound, passage.NeedsPrivate, passage.NeedsUnchecked})
		return
	}
	for slot, tally := range s.seen.Traffic.Destinations {
		if _, isKnown := s.Destinations[slot]; !isKnown && tally.IsGated && tally.Peer == passage.Origin {
			s.settle(slot, tally, destination{passage.Destination(), isUnlisted})
		}
	}
}

func (s *State) settle(slot int, tally Tally, d destination) {
	isNew := true
	for _, known := range s.Destinations {
		isNew = isNew && known != d
	}
	if s.Destinations == nil {
		s.Destinations = map[int]destination{}
	}
	s.Destinations[slot] = d
	s.changes++
	if isNew && d.IsUnlisted {
		s.entries = append(s.entries, record.Entry{Event: record.EventUnlisted, Traffic: new(s.rowOf(d, tally))})
	}
}

func (s *State) noteLookup(l lookup) {
	alike := 0
	for _, known := range s.Lookups {
		if known.IsFound == l.IsFound {
			alike++
		}
	}
	switch {
	case slices.Contains(s.Lookups, l):
	case alike < MaxDestinations:
		s.Lookups = append(s.Lookups, l)
		s.changes++
		s.entries = append(s.entries, record.Entry{Event: record.EventUnlisted, Traffic: new(l.row())})
	case !s.HasFurtherLookups:
		s.HasFurtherLookups = true
		s.changes++
	}
}

func (l lookup) row() record.Traffic {
	row := record.Traffic{Kind: record.Lookup, Destination: string(l.Host), IsUnlisted: true}
	row.NeedsPrivate, row.NeedsUnchecked = l.NeedsPrivate, l.NeedsUnchecked
	if !l.IsFound {
		row.Kind = record.FailedLookup
	}
	return row
}

func (t Tally) row(kind record.TrafficKind) record.Traffic {
	return record.Traffic{Kind: kind, Connections: t.Connections, SentBytes: t.Sent, ReceivedBytes: t.Received}
}

func (s *State) rowOf(d destination, tally Tally) record.Traffic {
	row := tally.row(record.TCP)
	if tally.Protocol == syscall.IPPROTO_UDP {
		row.Kind = record.UDP
	}
	row.Destination = d.String()
	for _, l := range s.Lookups {
		if l.Host == policy.Host(d.Name) {
			row.NeedsPrivate = row.NeedsPrivate || l.NeedsPrivate
			row.NeedsUnchecked = row.NeedsUnchecked || l.NeedsUnchecked
		}
	}
	row.IsUnlisted = d.IsUnlisted || row.NeedsPrivate || row.NeedsUnchecked
	return row
}

// reached has one row for a name, though that has an address in each family.
func (s *State) reached() (rows []record.Traffic) {
	traffic := s.seen.Traffic
	isListed := map[policy.Host]bool{}
	for slot, tally := range traffic.Destinations {
		d, isKnown := s.Destinations[slot]
		if !isKnown && tally.Sent > mostRefused {
			traffic.Further.Connections += tally.Connections
			traffic.Further.Sent += tally.Sent
			traffic.Further.Received += tally.Received
		}
		if !isKnown {
			continue
		}
		isListed[policy.Host(d.Name)] = true
		rows = addRow(rows, s.rowOf(d, tally))
	}
	for _, isFound := range []bool{true, false} {
		for _, l := range s.Lookups {
			if l.IsFound == isFound && !isListed[l.Host] {
				isListed[l.Host] = true
				rows = append(rows, l.row())
			}
		}
	}
	if traffic.Further.Connections > 0 || s.HasFurtherLookups {
		rows = append(rows, traffic.Further.row(record.Further))
	}
	if traffic.Inbound.Sent+traffic.Inbound.Received > 0 {
		rows = append(rows, traffic.Inbound.row(record.Inbound))
	}
	return rows
}

func addRow(rows []record.Traffic, row record.Traffic) []record.Traffic {
	i := slices.IndexFunc(rows, func(r record.Traffic) bool {
		return r.Kind == row.Kind && r.Destination == row.Destination
	})
	if i < 0 {
		return append(rows, row)
	}
	rows[i].Connections += row.Connections
	rows[i].SentBytes += row.SentBytes
	rows[i].ReceivedBytes += row.ReceivedBytes
	rows[i].IsUnlisted = rows[i].IsUnlisted || row.IsUnlisted
	return rows
}
