package egress

import (
	"fmt"
	"hardened/policy"
	"slices"
)

// Deny is the operator's answer to a request, or to what may become one. It cuts the destination's connections.
func (c *Controller) Deny(destination policy.Destination) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	denied := c.denied
	c.denied = append(slices.DeleteFunc(slices.Clone(denied), destination.Covers), destination)
	if len(c.denied) > policy.MaxDestinations {
		c.denied = denied
		return fmt.Errorf("the container has its most denials by the operator, %d", policy.MaxDestinations)
	}
	err := c.enforce([]policy.Destination{destination})
	if err != nil {
		c.denied = denied
		_ = c.enforce(nil)
	}
	return err
}

// lift returns what is left of the operator's denials once some destinations are allowed. It fails if one would still
// be denied. The caller holds the lock.
func (c *Controller) lift(allowed []policy.Destination) ([]policy.Destination, error) {
	left := c.denied
	for _, d := range allowed {
		for _, denied := range c.container.Egress.Deny {
			if denied.Covers(d) {
				return nil, fmt.Errorf("the profile's network.deny has %s, which wins over any allow", denied)
			}
		}
		left = withoutPorts(left, d)
		if i := slices.IndexFunc(left, func(denied policy.Destination) bool { return denied.Covers(d) }); i >= 0 {
			return nil, fmt.Errorf("the operator has denied %s; allow that to lift it", left[i])
		}
	}
	return left, nil
}

// withoutPorts takes a destination's ports from the entries that have the same name or addresses.
func withoutPorts(list []policy.Destination, taken policy.Destination) (left []policy.Destination) {
	takenFirst, takenLast := taken.Ports()
	for _, d := range list {
		if _, overlaps := d.Overlap(taken); !overlaps || d.OnAnyPort() != taken.OnAnyPort() {
			left = append(left, d)
			continue
		}
		first, last := d.Ports()
		if first < takenFirst {
			left = append(left, d.OnPorts(first, takenFirst-1))
		}
		if takenLast < last {
			left = append(left, d.OnPorts(takenLast+1, last))
		}
	}
	return left
}
