package policy

// Others, in a [LastingRequest]'s Deny, stands for every destination that its Allow does not list.
const Others = groupMark + "others"

// keepOnly leaves a profile no way to any other destination.
func (n *Network) keepOnly(kept []Destination) {
	var mocks []Mock
	for _, mock := range n.Mocks {
		for _, d := range kept {
			if host, overlaps := mock.Host.Overlap(d); overlaps {
				mocks = append(mocks, Mock{Host: host, Address: mock.Address})
			}
		}
	}
	n.Allow = kept
	n.Mocks = mocks
	n.Unlisted = UnlistedDeny
}
