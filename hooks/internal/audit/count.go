package audit

import (
	"bytes"
	"encoding/json"
	"hardened/hooks/record"
	"os"
	"time"
)

// CountIndicators counts those of some severities since a time. Of a rotated file it reads only the index.
func CountIndicators(dir string, severities []string, since time.Time) (map[string]int, error) {
	current, rotated, err := openCurrentAlone(dir)
	if err != nil {
		return nil, err
	}
	counts := map[string]int{}
	for _, severity := range severities {
		counts[severity] = 0
	}
	if current != nil {
		defer current.Close()
		if err := countCurrent(current, since, counts); err != nil {
			return nil, err
		}
	}
	count := func(x *index) {
		for _, severity := range severities {
			first, end := x.span(Severity(severity), indicatorKey(severity, since))
			counts[severity] += end - first
		}
	}
	for _, path := range rotated {
		if err := withRotated(path, since, func(log *os.File) error { return withIndex(log, count) }); err != nil {
			return nil, err
		}
	}
	return counts, nil
}

func countCurrent(file *os.File, since time.Time, counts map[string]int) error {
	return visitBackward(file, new(int64), func(line []byte) error {
		if !bytes.Contains(line, []byte(`indicator":{`)) {
			return nil
		}
		var entry summary
		if json.Unmarshal(line, &entry) == nil && entry.Indicator != nil && !entry.Time.Before(since) {
			counts[entry.Indicator.Severity]++
		}
		return nil
	})
}

// KeptSince returns the time of the oldest entry if earlier ones have been retired, and otherwise the zero time.
func KeptSince(dir string) time.Time {
	rotated, _ := rotatedFiles(dir) // counting reports what is wrong with the folder
	if len(rotated) == 0 {
		return time.Time{}
	}
	file, err := os.Open(rotated[0])
	if err != nil {
		return time.Time{}
	}
	defer file.Close()
	var oldest record.Entry
	if json.NewDecoder(file).Decode(&oldest) != nil || oldest.Sequence == 1 {
		return time.Time{}
	}
	return oldest.Time
}
