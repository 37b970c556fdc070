package policy

import "slices"

// Others stands, in a [LastingRequest]'s Deny, for every destination that its Allow does not list.
const Others = groupMark + "others"

// keepOnly leaves a profile no way to any other destination.
func (n *Network) keepOnly(kept []Destination) {
	var mocks []Mock
	for _, mock := range n.Mocks {
		for _, d := range kept {
			if host, overlaps := mock.Host.Overlap(d); overlaps && !n.hasNarrowerMock(mock, host) {
				mocks = append(mocks, Mock{Host: host, Address: mock.Address})
			}
		}
	}
	n.Allow = kept
	n.Mocks = mocks
	n.Unlisted = UnlistedDeny
}

// hasNarrowerMock reports whether another mock takes a part of a mock's hosts. Cut down to that, the two would tie.
func (n *Network) hasNarrowerMock(mock Mock, part Destination) bool {
	return slices.ContainsFunc(n.Mocks, func(other Mock) bool {
		return other.Host.Covers(part) && mock.Host.Covers(other.Host) && !other.Host.Covers(mock.Host)
	})
}
