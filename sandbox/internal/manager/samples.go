package manager

import (
	"context"
	"hardened/hooks"
	"hardened/sandbox/internal/lasting"
	"time"
)

// Samples are taken only when someone asks, so that an idle sandbox costs nothing.
const (
	keptSamples = 120
	// sampleInterval is the least between two that are kept.
	sampleInterval = time.Second
)

type sample struct {
	lasting.Sample
	cpuMS int64
}

func (v view) Samples(ctx context.Context, id string) ([]lasting.Sample, error) {
	return callOn(ctx, v, id, func(_ context.Context, s *sandbox) ([]lasting.Sample, error) {
		report, err := hooks.Why(id)
		if err != nil {
			return nil, err
		}
		now := sample{cpuMS: report.Usage.CPUMS}
		now.Time = time.Now().UTC()
		now.DiskWrittenBytes = report.Usage.DiskWrittenBytes
		if report.Holding != nil {
			now.MemoryBytes = report.Holding.MemoryBytes
		}
		return s.addSample(now), nil
	})
}

func (s *sandbox) addSample(now sample) (all []lasting.Sample) {
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	before := sample{Sample: lasting.Sample{Time: s.Created}}
	for _, kept := range s.samples {
		all = append(all, kept.Sample)
		before = kept
	}
	elapsed := now.Time.Sub(before.Time)
	if availableMS := elapsed.Seconds() * float64(s.Limits.MilliCPUs); availableMS > 0 {
		now.CPUPercent = min(100, max(0, 100*float64(now.cpuMS-before.cpuMS)/availableMS))
	}
	if len(s.samples) == 0 || elapsed >= sampleInterval {
		s.samples = append(s.samples[max(len(s.samples)+1-keptSamples, 0):], now)
	}
	return append(all, now.Sample)
}
