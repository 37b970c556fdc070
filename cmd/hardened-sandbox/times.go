package main

import (
	"fmt"
	"hardened/policy"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var leadingDays = regexp.MustCompile(`^\s*(\d+(?:\.\d+)?)\s*(?:days?|d)`)

// parseTime also takes days of 24 hours, as in 1d or 2d12h.
func parseTime(text string) (time.Duration, error) {
	inHours := strings.ToLower(text)
	if found := leadingDays.FindStringSubmatch(inHours); found != nil {
		days, _ := strconv.ParseFloat(found[1], 64) // too many are refused below
		inHours = fmt.Sprintf("%fh%s", 24*days, inHours[len(found[0]):])
	}
	duration, err := policy.ParseDuration(inHours)
	if err != nil {
		return 0, fmt.Errorf("%.64q is not a length of time, such as 30s, 5m, 2h or 1d", text)
	}
	return duration, nil
}
