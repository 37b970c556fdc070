package manager

import (
	"hardened/hooks"
	"hardened/hooks/record"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/roots"
	"slices"
	"time"

	"github.com/opencontainers/cgroups"
	"github.com/sirupsen/logrus"
)

const (
	tidyInterval  = 2 * time.Second
	checkInterval = 5 * time.Second
	pruneInterval = 5 * time.Minute
	// An ended sandbox is described for so long, or longer if it has kept its files.
	keptTime          = 10 * time.Minute
	keptTimeWithFiles = 24 * time.Hour
	// keptEach bounds the ended sandboxes of one owner that have no files.
	keptEach = 100
)

func (m *Manager) tidyOften() {
	tidying, checking, pruning := time.Tick(tidyInterval), time.Tick(checkInterval), time.Tick(pruneInterval)
	for {
		select {
		case <-m.life.Done():
			return
		case <-tidying:
			for _, s := range m.outdated(time.Now()) {
				s.logged(s.step(m.life, s.discard))
			}
			m.cgroups.removeUnused(m.owners)
		case <-checking:
			m.endKilledInPause()
		case <-pruning:
			m.prune()
		}
	}
}

// endKilledInPause is for cgroup v1, under which a frozen process does not die until it is thawed.
func (m *Manager) endKilledInPause() {
	if cgroups.IsCgroup2UnifiedMode() {
		return
	}
	m.mu.Lock()
	paused := slices.DeleteFunc(m.oldestFirst(), func(s *sandbox) bool { return s.State != lasting.Paused })
	m.mu.Unlock()
	for _, s := range paused {
		if report, err := hooks.Why(s.ID); err == nil && report.Verdict != record.Running {
			s.logged(s.step(m.life, func() error { return s.end(nil) }))
		}
	}
}

// outdated lists the ended sandboxes that are to be forgotten. Each owner keeps the newest.
func (m *Manager) outdated(now time.Time) (outdated []*sandbox) {
	type group struct {
		owner    lasting.Owner
		hasFiles bool
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	ended := slices.DeleteFunc(m.oldestFirst(), func(s *sandbox) bool { return s.End == nil })
	slices.SortStableFunc(ended, func(a, b *sandbox) int { return b.End.Time.Compare(a.End.Time) })
	counts := map[group]int{}
	for _, s := range ended {
		most, longest := keptEach, keptTime
		if s.hasFiles() {
			most, longest = m.options.SandboxesEach, keptTimeWithFiles
		}
		own := group{s.Owner, s.hasFiles()}
		counts[own]++
		hasQuota := !s.hasFiles() || !s.Owner.IsOperator
		if hasQuota && counts[own] > most || now.Sub(s.End.Time) > longest {
			outdated = append(outdated, s)
		}
	}
	return outdated
}

// owners are those who have a sandbox that has not ended.
func (m *Manager) owners() map[lasting.Owner]bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	owners := map[lasting.Owner]bool{}
	for _, s := range m.sandboxes {
		if s.End == nil {
			owners[s.Owner] = true
		}
	}
	return owners
}

func (m *Manager) prune() {
	var inUse []roots.Base
	m.mu.Lock()
	for _, s := range m.sandboxes {
		if s.hasFiles() {
			inUse = append(inUse, s.Base)
		}
	}
	for _, s := range m.snapshots {
		inUse = append(inUse, s.Base)
	}
	m.mu.Unlock()
	config, err := m.config.Load()
	if err == nil && !m.hasUnread {
		err = m.templates.Prune(config, inUse)
	}
	if err != nil {
		logrus.Warnf("prune the templates: %v", err)
	}
}
