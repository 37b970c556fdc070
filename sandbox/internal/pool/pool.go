// Package pool keeps things that are slow to make ready for use, and hands each out once.
package pool

import (
	"slices"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
)

const (
	// headStart lets a short command finish before its replacement competes with it for the CPUs.
	headStart = 20 * time.Millisecond
	// firstRetry doubles up to lastRetry while things of one kind cannot be made.
	firstRetry, lastRetry = 250 * time.Millisecond, time.Minute
)

// Item is what a pool keeps.
type Item interface {
	HasEnded() bool
	Discard()
}

// Pool has a shelf for each kind of item, and one goroutine that fills them.
type Pool[T Item] struct {
	size   int
	make   func(kind string) (T, error)
	wake   chan struct{}
	closed chan struct{}
	filler sync.WaitGroup

	mu      sync.Mutex
	shelves []*shelf[T] // the last to be asked for comes first
}

type shelf[T Item] struct {
	kind    string
	items   []T
	retryAt time.Time
	backOff time.Duration
}

// New starts to make so many of each kind. The caller closes the pool.
func New[T Item](kinds []string, size int, makeItem func(kind string) (T, error)) *Pool[T] {
	p := &Pool[T]{size: size, make: makeItem, wake: make(chan struct{}, 1), closed: make(chan struct{})}
	for _, kind := range kinds {
		p.shelves = append(p.shelves, &shelf[T]{kind: kind})
	}
	p.filler.Go(p.fill)
	return p
}

// Take never waits. A caller that gets nothing makes its own, so that a burst is not held to the filler's pace.
func (p *Pool[T]) Take(kind string) (item T, isTaken bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := p.find(kind)
	if at < 0 {
		return item, false
	}
	s := p.shelves[at]
	p.shelves = slices.Insert(slices.Delete(p.shelves, at, at+1), 0, s)
	select {
	case p.wake <- struct{}{}:
	default:
	}
	if at = slices.IndexFunc(s.items, isAlive); at >= 0 {
		item, isTaken = s.items[at], true
		s.items = slices.Delete(s.items, at, at+1)
	}
	return item, isTaken
}

func isAlive[T Item](item T) bool { return !item.HasEnded() }

func (p *Pool[T]) find(kind string) int {
	return slices.IndexFunc(p.shelves, func(s *shelf[T]) bool { return s.kind == kind })
}

// Ready counts the items of a kind that could be taken.
func (p *Pool[T]) Ready(kind string) (count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if at := p.find(kind); at >= 0 {
		for _, item := range p.shelves[at].items {
			if isAlive(item) {
				count++
			}
		}
	}
	return count
}

func (p *Pool[T]) fill() {
	for {
		s, ended, wait := p.survey()
		for _, item := range ended {
			item.Discard()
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

// survey takes out the items that have ended. It returns the shelf to fill next, or else how long to wait.
func (p *Pool[T]) survey() (next *shelf[T], ended []T, wait time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	wait = lastRetry
	for _, s := range p.shelves {
		s.items = slices.DeleteFunc(s.items, func(item T) bool {
			hasEnded := item.HasEnded()
			if hasEnded {
				ended = append(ended, item)
			}
			return hasEnded
		})
		switch left := time.Until(s.retryAt); {
		case len(s.items) >= p.size:
		case left > 0:
			wait = min(wait, left)
		case next == nil:
			next = s
		}
	}
	return next, ended, wait
}

func (p *Pool[T]) restock(s *shelf[T]) {
	item, err := p.make(s.kind)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		s.items, s.backOff = append(s.items, item), 0
		return
	}
	s.backOff = min(max(2*s.backOff, firstRetry), lastRetry)
	s.retryAt = time.Now().Add(s.backOff)
	logrus.Warnf("prepare a sandbox under %s: %v", s.kind, err)
}

// Close discards what was not taken.
func (p *Pool[T]) Close() {
	close(p.closed)
	p.filler.Wait()
	p.mu.Lock()
	shelves := p.shelves
	p.shelves = nil
	p.mu.Unlock()
	var discards sync.WaitGroup
	for _, s := range shelves {
		for _, item := range s.items {
			discards.Go(item.Discard)
		}
	}
	discards.Wait()
}
