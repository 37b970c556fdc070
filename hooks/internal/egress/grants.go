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
	timer *time.Timer   // nil if it is for good
	until time.Duration // on the monotonic clock
	// isOperators means that the operator has added it to the running container.
	isOperators bool
}

// makesPrivate reports whether the name may lead to a private address. An operator who names one host means it,
// wherever it is. Behind a proxy that would take the name away from the proxy.
func (granted *grant) makesPrivate(egress policy.Egress) bool {
	isOneHost := granted.Name != "" && granted.Name == policy.Pattern(granted.Name.Domain())
	return granted.isOperators && isOneHost && egress.Proxy.Address == ""
}

// Allow adds to what the container may reach, for a time unless that is zero. It first calls record, unless there is
// no room. After an error the container may reach what it could before.
func (g *Controller) Allow(destinations []policy.Destination, lifetime time.Duration, record func() error) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	// A later allow takes the place of an earlier one for a time, but shortens none that is for good.
	isReplaced := func(old *grant) bool {
		return slices.Contains(destinations, old.Destination) && (old.timer != nil || lifetime == 0)
	}
	if remaining := slices.DeleteFunc(slices.Clone(g.grants), isReplaced); len(remaining)+len(destinations) > maxGrants {
		return fmt.Errorf("the container has its most destinations, %d", maxGrants)
	}
	if err := record(); err != nil {
		return err
	}
	for _, d := range destinations {
		g.grant(&grant{Destination: d, isOperators: true}, lifetime)
	}
	added := slices.Clone(g.grants[len(g.grants)-len(destinations):])
	if err := g.enforce(nil); err != nil {
		g.dropGrants(func(granted *grant) bool { return slices.Contains(added, granted) })
		_ = g.enforce(nil)
		g.container.Note("the last allow did not take effect: " + err.Error())
		return err
	}
	// Each of these has a successor for its destination, so the rules stay as they are.
	g.dropGrants(func(old *grant) bool { return isReplaced(old) && !slices.Contains(added, old) })
	g.keepGrants()
	return nil
}

func (g *Controller) grant(granted *grant, lifetime time.Duration) {
	if lifetime > 0 {
		granted.until, granted.timer = proc.Now()+lifetime, time.AfterFunc(lifetime, func() { g.expire(granted) })
	}
	g.grants = append(g.grants, granted)
}

// Revoke takes destinations away, with the narrower ones in them, and cuts their connections.
// It changes nothing if a wider entry would still allow one. With anyPort, their ports do not count.
func (g *Controller) Revoke(destinations []policy.Destination, anyPort bool) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	onPortOf := func(granted *grant, d policy.Destination) policy.Destination {
		if anyPort {
			d.Port = granted.Port
		}
		return d
	}
	for _, granted := range g.grants {
		for _, d := range destinations {
			if d = onPortOf(granted, d); granted.Covers(d) && granted.Destination != d {
				return fmt.Errorf("%s would still allow it; revoke that", granted)
			}
		}
	}
	revoked := g.dropGrants(func(granted *grant) bool {
		return slices.ContainsFunc(destinations, func(d policy.Destination) bool { return onPortOf(granted, d).Covers(granted.Destination) })
	})
	if len(revoked) == 0 {
		return errors.New("it is not allowed, so there is nothing to revoke")
	}
	return g.enforce(revoked)
}

// NarrowTo takes from a scope whatever its container may no longer reach.
func (g *Controller) NarrowTo(parent *Controller) error {
	parent.mu.Lock()
	allowed := parent.egress()
	parent.mu.Unlock()
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.enforce(g.dropGrants(func(granted *grant) bool { return !allowed.Allows(granted.Destination) }))
}

func (g *Controller) expire(ended *grant) {
	g.mu.Lock()
	revoked := g.dropGrants(func(granted *grant) bool { return granted == ended })
	err := g.enforce(revoked)
	g.mu.Unlock()
	if len(revoked) == 0 {
		return
	}
	if err != nil {
		logrus.Errorf("revoke %s of %s: %v", ended, g.container.ID, err)
	}
	g.container.Note(fmt.Sprintf("the time for %s ran out", ended))
}

func (g *Controller) dropGrants(isMeant func(*grant) bool) (dropped []policy.Destination) {
	g.grants = slices.DeleteFunc(g.grants, func(granted *grant) bool {
		if !isMeant(granted) {
			return false
		}
		if dropped = append(dropped, granted.Destination); granted.timer != nil {
			granted.timer.Stop()
		}
		return true
	})
	return dropped
}

// enforce tells the kernel and the gate. The caller holds the lock.
func (g *Controller) enforce(revoked []policy.Destination) error {
	if g.ctx.Err() != nil {
		return errors.New("the container has ended")
	}
	g.keepGrants()
	err := g.setKernelRules()
	if g.gate != nil && g.gate.order(gateapi.Orders{Egress: g.egress()}, orderPatience) != nil {
		_ = g.gate.cmd.Process.Kill() // its connections end with it, and the next has the new rules
	}
	if slices.ContainsFunc(revoked, func(d policy.Destination) bool { return d.Name == "" }) {
		g.hangUpOn(revoked)
	}
	return err
}
