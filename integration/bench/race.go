package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"slices"
	"time"
)

type samples []time.Duration

func (s samples) percentile(p int) time.Duration {
	return slices.Sorted(slices.Values(s))[(len(s)-1)*p/100]
}

// margin is half the width of the median's 95% confidence interval, which spans about 2√n ranks.
func (s samples) margin() time.Duration {
	percent := min(int(math.Ceil(100/math.Sqrt(float64(len(s))))), 50)
	return (s.percentile(50+percent) - s.percentile(50-percent)) / 2
}

// noiseBetween is how far apart the medians of equal runners would be in at most one race of twenty.
func noiseBetween(a, b samples) time.Duration {
	return time.Duration(math.Hypot(float64(a.margin()), float64(b.margin())))
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%6.1f ms", d.Seconds()*1000) }

func verdict(isMet bool) string {
	if isMet {
		return "met"
	}
	return "MISSED"
}

// runner is one way to do a thing. It gets an id that no container has had.
type runner struct {
	name  string
	run   func(id string) (time.Duration, error)
	times samples
}

// race is a thing that several runners do in turn. The first is the one that the others are compared with.
type race struct {
	title   string
	runners []*runner
}

var lastID int

func newID() string {
	lastID++
	return fmt.Sprint("bench-", lastID)
}

// hold shuffles the order for each round, and leaves out one round in forty, at least one, to warm up.
func (r race) hold(rounds int) error {
	shuffler, warmUps := rand.New(rand.NewPCG(1, 1)), max(rounds/40, 1)
	for round := range warmUps + rounds {
		for _, i := range shuffler.Perm(len(r.runners)) {
			took, err := r.runners[i].run(newID())
			if err != nil {
				return err
			}
			if round >= warmUps {
				r.runners[i].times = append(r.runners[i].times, took)
			}
		}
	}
	fmt.Printf("\n%s, %d times each\n", r.title, rounds)
	for i, each := range r.runners {
		fmt.Printf("  %-32s median %s   p95 %s   ratio %.3f\n", each.name, milliseconds(each.times.percentile(50)), milliseconds(each.times.percentile(95)), r.ratio(i))
	}
	return nil
}

func (r race) ratio(i int) float64 {
	return float64(r.runners[i].times.percentile(50)) / float64(r.runners[0].times.percentile(50))
}

// judge prints whether the last runner, which is ours, keeps within a ratio.
func (r race) judge(target string, most float64) {
	fmt.Printf("  the target of %s is %s\n", target, verdict(r.ratio(len(r.runners)-1) <= most))
}

func timed(program string, args ...string) (time.Duration, error) {
	cmd, start := exec.Command(program, args...), time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%s: %w: %s", cmd, err, output)
	}
	return time.Since(start), nil
}
