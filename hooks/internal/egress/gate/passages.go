package gate

import (
	"hardened/hooks/internal/egress/gateapi"
	"hardened/policy"
	"sync"
)

// maxPassages bounds those that the gate remembers having reported.
const maxPassages = 4096

type passages struct {
	mu       sync.Mutex
	reported map[gateapi.Passage]bool
}

// notePassage tells the monitor of something that was let through, the first time.
func (g *gate) notePassage(passage gateapi.Passage) {
	p := &g.passages
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reported[passage] {
		return
	}
	if p.reported == nil || len(p.reported) == maxPassages {
		p.reported = map[gateapi.Passage]bool{}
	}
	p.reported[passage] = true
	_, _ = g.monitor.Ask(gateapi.Question{Passage: &passage})
}

// noteLookup is for a name that has been sent to the resolver. It is of note only if no rule lists it.
func (g *gate) noteLookup(host policy.Host, isFound bool) {
	if g.egress.Load().DecideLookup(host) == policy.Record {
		g.notePassage(gateapi.Passage{Host: host, IsFound: isFound})
	}
}
