package gate

import (
	"hardened/policy"
	"maps"
	"net/netip"
	"sync"
	"time"
)

const (
	maxCached = 4096
	// staleTime is how long after it has expired an answer may still be given, if the resolver may not be asked.
	staleTime = 30 * time.Second
)

// resolution is what a name resolved to, and under which of its forms.
type resolution struct {
	as        policy.Host
	addresses []netip.Addr
	until     time.Time
}

func (r resolution) isFresh() bool  { return time.Now().Before(r.until) }
func (r resolution) isUsable() bool { return time.Since(r.until) < staleTime }

type cache struct {
	mu    sync.Mutex
	known map[policy.Host]resolution
}

func (c *cache) get(host policy.Host) resolution {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.known[host]
}

func (c *cache) put(host policy.Host, r resolution) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.known) >= maxCached {
		maps.DeleteFunc(c.known, func(_ policy.Host, old resolution) bool { return !old.isFresh() })
	}
	if c.known == nil || len(c.known) >= maxCached {
		c.known = map[policy.Host]resolution{}
	}
	c.known[host] = r
}

func (c *cache) forget(host policy.Host) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.known, host)
}
