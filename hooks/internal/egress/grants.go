package egress

import (
	"errors"
	"fmt"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/internal/proc"
	"hardened/policy"
	"slices"
	"time"

	"github.com/sirupsen/logrus"
)

// maxGrants has room for a profile's list, its mocks, an annotation's, and as many again from the operator.
const maxGrants = 8 * policy.MaxDestinations

// grant is one entry of the allowlist. The same destination may be granted for good and also for a time.
type grant struct {
	policy.Destination
	// Until is on the monotonic clock, and zero if the grant is for good.
	Until time.Duration `json:"Until"`
	// IsOperators means that the operator has added it to the running container, and not in answer to it.
	IsOperators bool `json:"IsOperators,omitempty"`

	timer *time.Timer // nil if it is for good
}

// makesPrivate reports whether the name may lead to a private address. An operator who names one host means it,
// wherever it is. Behind a proxy that would take the name away from the proxy.
func (granted *grant) makesPrivate(egress policy.Egress) bool {
	isOneHost := granted.Name != "" && granted.Name == policy.Pattern(granted.Name.Domain())
	return granted.IsOperators && isOneHost && egress.Proxy.Address == ""
}

// Allow adds to what the container may reach, for a time unless that is zero. It first calls record, unless there is
// no room. After an error the container may reach what it could before.
func (c *Controller) Allow(destinations []policy.Destination, lifetime time.Duration, record func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A later allow takes the place of an earlier one for a time, but shortens none that is for good.
	isReplaced := func(old *grant) bool {
		return slices.Contains(destinations, old.Destination) && (old.timer != nil || lifetime == 0)
	}
	remaining := slices.DeleteFunc(slices.Clone(c.grants), isReplaced)
	if len(remaining)+len(destinations) > maxGrants {
		return fmt.Errorf("the container has its most destinations, %d", maxGrants)
	}
	denied := c.denied
	stillDenied, err := c.lift(destinations)
	if err == nil {
		err = record()
	}
	if err != nil {
		return err
	}
	c.denied = stillDenied
	before := c.Egress()
	var added []*grant
	for _, d := range destinations {
		// The container chose the name in a request, and the operator does not see where it leads.
		granted := &grant{Destination: d, IsOperators: before.ForUnlisted() != policy.Ask || before.Allows(d)}
		if lifetime > 0 {
			granted.Until = proc.Now() + lifetime
		}
		c.grant(granted)
		added = append(added, granted)
	}
	if err := c.enforce(nil); err != nil {
		c.dropGrants(func(granted *grant) bool { return slices.Contains(added, granted) })
		c.denied = denied
		_ = c.enforce(nil)
		c.container.Note("the last allow did not take effect: " + err.Error())
		return err
	}
	// Each of these has a successor for its destination, so the rules stay as they are.
	c.dropGrants(func(old *grant) bool { return isReplaced(old) && !slices.Contains(added, old) })
	c.saveGrants()
	return nil
}

// grant adds an entry. One that ran out between two monitors expires at once, as any other does.
func (c *Controller) grant(granted *grant) {
	if granted.Until != 0 {
		granted.timer = time.AfterFunc(granted.Until-proc.Now(), func() { c.expire(granted) })
	}
	c.grants = append(c.grants, granted)
}

// Revoke takes destinations away, with the narrower ones in them, and cuts their connections.
// It changes nothing if a wider entry would still allow one. With anyPort, their ports do not count.
func (c *Controller) Revoke(destinations []policy.Destination, anyPort bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	onPortOf := func(granted *grant, d policy.Destination) policy.Destination {
		if anyPort {
			return d.OnPorts(granted.Ports())
		}
		return d
	}
	for _, granted := range c.grants {
		for _, d := range destinations {
			d = onPortOf(granted, d)
			if granted.Covers(d) && granted.Destination != d {
				return fmt.Errorf("%s would still allow it; revoke that", granted)
			}
		}
	}
	revoked := c.dropGrants(func(granted *grant) bool {
		return slices.ContainsFunc(destinations, func(d policy.Destination) bool {
			return onPortOf(granted, d).Covers(granted.Destination)
		})
	})
	if len(revoked) == 0 {
		return errors.New("it is not allowed, so there is nothing to revoke")
	}
	return c.enforce(revoked)
}

// NarrowTo takes from a scope whatever its container may no longer reach.
func (c *Controller) NarrowTo(parent *Controller) error {
	allowed := parent.Egress()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.denied = allowed.Deny
	allowed.Deny = nil // those are enforced as such, and take no wider grant with them
	revoked := c.dropGrants(func(granted *grant) bool { return !allowed.Allows(granted.Destination) })
	return c.enforce(append(revoked, c.denied...))
}

func (c *Controller) expire(ended *grant) {
	c.mu.Lock()
	revoked := c.dropGrants(func(granted *grant) bool { return granted == ended })
	err := c.enforce(revoked)
	c.mu.Unlock()
	if len(revoked) == 0 {
		return
	}
	if err != nil {
		logrus.Errorf("revoke %s of %s: %v", ended, c.container.ID, err)
	}
	c.container.Note(fmt.Sprintf("the time for %s ran out", ended))
}

func (c *Controller) dropGrants(isMeant func(*grant) bool) (dropped []policy.Destination) {
	c.grants = slices.DeleteFunc(c.grants, func(granted *grant) bool {
		if !isMeant(granted) {
			return false
		}
		dropped = append(dropped, granted.Destination)
		if granted.timer != nil {
			granted.timer.Stop()
		}
		return true
	})
	return dropped
}

// enforce tells the kernel and the gate. The caller holds the lock.
func (c *Controller) enforce(revoked []policy.Destination) error {
	if c.ctx.Err() != nil {
		return errors.New("the container has ended")
	}
	c.saveGrants()
	err := c.setKernelRules(len(revoked) > 0)
	if c.gate != nil && c.gate.configure(gateapi.Config{Egress: c.egress()}, configureTimeout) != nil {
		c.gate.kill() // its connections end with it, and the next has the new rules
	}
	if c.container.Egress.Peers || c.container.Egress.ForUnlisted() == policy.Record {
		for _, d := range slices.Clone(revoked) {
			revoked = append(revoked, c.atRealAddresses(d)...)
		}
	}
	if slices.ContainsFunc(revoked, func(d policy.Destination) bool { return d.Name == "" }) {
		c.shutDownRevoked(revoked)
	}
	return err
}
