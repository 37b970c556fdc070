// Package growth measures how the cost of reading an input grows with its size. `make bench-input` runs its benchmarks.
package growth

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Input is something that comes in sizes.
type Input struct {
	Name string
	// Usual and Most count its parts, such as mounts. Most is at or near the limit.
	Usual, Most int
	// Prepare makes it in one size, and returns the work to be timed.
	Prepare func(size int) func() error
}

// Measure reports two ratios for each input: the cost of ten times the usual size to that of the usual size, and
// that of the largest size to that of a tenth of it. The first alone could hide a square behind a fixed cost.
func Measure(b *testing.B, inputs ...Input) {
	for _, input := range inputs {
		b.Run(input.Name, func(b *testing.B) {
			costs := medians(b,
				input.Prepare(input.Usual), input.Prepare(10*input.Usual),
				input.Prepare(input.Most/10), input.Prepare(input.Most))
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(costs[1]/costs[0], "×/10×usual")
			b.ReportMetric(costs[3]/costs[2], "×/last-10×")
			b.ReportMetric(costs[3]/float64(time.Millisecond), "ms/most")
		})
	}
}

// medians has the works take turns, so that a busy moment slows them alike.
func medians(b *testing.B, works ...func() error) []float64 {
	samples := make([][]time.Duration, len(works))
	for b.Loop() {
		for i, work := range works {
			_ = work() // or the smallest would pay for the caches that the largest has emptied
			began := cpuTime()
			if err := work(); err != nil {
				b.Fatal(err)
			}
			samples[i] = append(samples[i], cpuTime()-began)
		}
	}
	costs := make([]float64, len(works))
	for i, times := range samples {
		slices.Sort(times)
		costs[i] = float64(times[len(times)/2])
	}
	return costs
}

// cpuTime counts the garbage collector's work, and not the time that other programs take.
func cpuTime() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &used)
	return time.Duration(used.Nano())
}

// List joins copies of a text, in each of which # is its number.
func List(size int, text, separator string) string {
	items := make([]string, size)
	for i := range items {
		items[i] = strings.ReplaceAll(text, "#", strconv.Itoa(i))
	}
	return strings.Join(items, separator)
}
