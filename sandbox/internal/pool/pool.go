// Package pool keeps warm sandboxes ready for use, and hands each out once.
package pool

import (
	"hardened/sandbox/internal/instance"
	"slices"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
)

const (
	// headStart lets a short command finish before its replacement competes with it for the CPUs.
	headStart = 20 * time.Millisecond
	// firstRetry doubles up to lastRetry while a profile's sandboxes cannot be made.
	firstRetry, lastRetry = 250 * time.Millisecond, time.Minute
)

// Pool has a stock for each profile, and one goroutine that fills them.
type Pool struct {
	size   int
	make   func(profile string) (instance.Instance, error)
	wake   chan struct{}
	closed chan struct{}
	filler sync.WaitGroup

	mu     sync.Mutex
	stocks map[string]*stock // by profile
}

type stock struct {
	profile          string
	sandboxes        []instance.Instance
	askedAt, retryAt time.Time
	backOff          time.Duration
}

// New starts to make so many for each profile. The caller closes the pool.
func New(profiles []string, size int, makeSandbox func(profile string) (instance.Instance, error)) *Pool {
	p := &Pool{size: size, make: makeSandbox, wake: make(chan struct{}, 1), closed: make(chan struct{})}
	p.stocks = map[string]*stock{}
	for _, profile := range profiles {
		p.stocks[profile] = &stock{profile: profile}
	}
	p.filler.Go(p.fill)
	return p
}

// Take never waits. A caller that gets nil makes its own, so that a burst is not held to the filler's pace.
func (p *Pool) Take(profile string) instance.Instance {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.stocks[profile]
	if s == nil {
		return nil
	}
	s.askedAt = time.Now()
	select {
	case p.wake <- struct{}{}:
	default:
	}
	for i, sandbox := range s.sandboxes {
		if !instance.HasEnded(sandbox) {
			s.sandboxes = slices.Delete(s.sandboxes, i, i+1)
			return sandbox
		}
	}
	return nil
}

// Ready counts a profile's sandboxes that could be taken.
func (p *Pool) Ready(profile string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.stocks[profile]; s != nil {
		return len(slices.DeleteFunc(slices.Clone(s.sandboxes), instance.HasEnded))
	}
	return 0
}

func (p *Pool) fill() {
	for {
		s, ended, wait := p.survey()
		for _, sandbox := range ended {
			sandbox.Remove()
		}
		if s != nil {
			p.restock(s)
			wait = 0
		}
		select {
		case <-p.closed:
			return
		case <-p.wake:
			time.Sleep(headStart)
		case <-time.After(wait):
		}
	}
}

// survey takes out the sandboxes that have ended.
// It returns the stock to fill next, which is the last that was asked for, or else how long to wait.
func (p *Pool) survey() (next *stock, ended []instance.Instance, wait time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	wait = lastRetry
	for _, s := range p.stocks {
		s.sandboxes = slices.DeleteFunc(s.sandboxes, func(sandbox instance.Instance) bool {
			hasEnded := instance.HasEnded(sandbox)
			if hasEnded {
				ended = append(ended, sandbox)
			}
			return hasEnded
		})
		switch left := time.Until(s.retryAt); {
		case len(s.sandboxes) >= p.size:
		case left > 0:
			wait = min(wait, left)
		case next == nil || s.askedAt.After(next.askedAt):
			next = s
		}
	}
	return next, ended, wait
}

func (p *Pool) restock(s *stock) {
	sandbox, err := p.make(s.profile)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		s.sandboxes = append(s.sandboxes, sandbox)
		s.backOff = 0
		return
	}
	s.backOff = min(max(2*s.backOff, firstRetry), lastRetry)
	s.retryAt = time.Now().Add(s.backOff)
	logrus.Warnf("prepare a sandbox under %s: %v", s.profile, err)
}

// Close removes those that were not taken.
func (p *Pool) Close() {
	close(p.closed)
	p.filler.Wait()
	p.mu.Lock()
	stocks := p.stocks
	p.stocks = nil
	p.mu.Unlock()
	var removals sync.WaitGroup
	for _, s := range stocks {
		for _, sandbox := range s.sandboxes {
			removals.Go(sandbox.Remove)
		}
	}
	removals.Wait()
}
