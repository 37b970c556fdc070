// Package quantity reads and writes sizes and counts the way people do.
package quantity

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/docker/go-units"
)

// largest leaves room to add and scale quantities without overflow.
const largest = 1 << 52

// Unit is a kind of quantity.
type Unit struct {
	Name    string
	parse   func(string) (float64, error)
	Format  func(int64) string
	example string
}

var (
	// Bytes are written 512m, 512MB, 512Mi or 512 MiB. All are powers of 1,024, as in Docker.
	Bytes = Unit{"bytes", parseBytes, formatBytes, `a size such as "512MiB"`}
	// MilliCPUs are written as CPUs (0.5), or as in Kubernetes (500m).
	MilliCPUs = Unit{"millicpus", parseCPUs, formatCPUs, "a number of CPUs such as 2 or 0.5"}
	// Milliseconds are written 500ms, 90s, 5 min or 1h30m.
	Milliseconds = Unit{"milliseconds", parseMilliseconds, formatMilliseconds, `a length of time such as "30s" or "5m"`}
	// Count is a whole number.
	Count = Unit{"count", parseCount, formatCount, "a whole number such as 1024"}
)

// Parse reads a quantity. A percentage is a share of whole, which may be nothing.
func (u Unit) Parse(text string, whole int64) (int64, error) {
	compact := strings.ToLower(strings.Join(strings.Fields(text), ""))
	value, err := u.parse(compact)
	if number, ok := strings.CutSuffix(compact, "%"); ok {
		if value, err = strconv.ParseFloat(number, 64); value > 100 {
			return 0, fmt.Errorf("%q is more than the whole node", text)
		} else if value > 0 {
			value *= float64(whole) / 100
		}
	}
	if err != nil || !(value >= 0 && value <= largest) {
		return 0, fmt.Errorf("%.40q is not %s", text, u.example)
	}
	return int64(math.Round(value)), nil
}

func parseBytes(text string) (float64, error) {
	if strings.HasSuffix(text, "i") {
		text += "b"
	}
	size, err := units.RAMInBytes(text)
	return float64(size), err
}

func formatBytes(size int64) string { return units.BytesSize(float64(size)) }

func parseCPUs(text string) (float64, error) {
	if milli, ok := strings.CutSuffix(text, "m"); ok {
		return parseCount(milli)
	}
	cpus, err := strconv.ParseFloat(text, 64)
	return cpus * 1000, err
}

func formatCPUs(milli int64) string { return strconv.FormatFloat(float64(milli)/1000, 'f', -1, 64) }

func parseCount(text string) (float64, error) {
	count, err := strconv.ParseInt(text, 10, 64)
	return float64(count), err
}

func formatCount(count int64) string { return strconv.FormatInt(count, 10) }

// ParseDuration also takes units that are spelt out.
func ParseDuration(text string) (time.Duration, error) {
	return time.ParseDuration(spelledUnits().Replace(strings.ToLower(text)))
}

var spelledUnits = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer(
		" ", "", "seconds", "s", "second", "s", "secs", "s", "sec", "s",
		"minutes", "m", "minute", "m", "mins", "m", "min", "m", "hours", "h", "hour", "h",
	)
})

func parseMilliseconds(text string) (float64, error) {
	duration, err := ParseDuration(text)
	return float64(duration) / float64(time.Millisecond), err
}

// formatMilliseconds writes 1h and not 1h0m0s.
func formatMilliseconds(milliseconds int64) string {
	duration := time.Duration(milliseconds) * time.Millisecond
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(duration.String())
}
