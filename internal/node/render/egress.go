package render

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/plaintext"
	"hardened/policy"
	"math"
	"time"
)

func egress(r record.Report) string {
	switch r.Unlisted {
	case policy.UnlistedRecord:
		return `not enforced: network.unlisted is "record", so what no rule lists is let through`
	case policy.UnlistedAsk:
		return `network.unlisted is "ask", so a connection that no rule lists waits for your answer`
	}
	return ""
}

func waiting(r record.Report) (items []item) {
	for _, request := range r.Waiting {
		arguments := plaintext.ShellWords(r.Query(), request.Destination)
		items = append(items, item{
			describeRequest(request),
			"to let it through, run: hardened allow " + arguments,
			"to refuse it, run: hardened deny " + arguments,
		})
	}
	return items
}

func describeRequest(request record.Request) string {
	return request.Destination + ", held until " + request.Until.Local().Format(time.TimeOnly)
}

// traffic lists the destinations that a rule let through, and those that none did.
func traffic(r record.Report) (listed, unlisted []item) {
	for _, t := range r.Reached {
		line := describeTraffic(t)
		if !isLookup(t) {
			line += ", " + Amounts(t)
		}
		if t.IsUnlisted {
			unlisted = append(unlisted, item{line})
		} else {
			listed = append(listed, item{line})
		}
	}
	return listed, unlisted
}

// reached is for the audit log, where each look-up has an entry of its own.
func reached(r record.Report) (parts []string) {
	for _, t := range r.Reached {
		if !isLookup(t) {
			parts = append(parts, fmt.Sprintf("%s (%s)", describeTraffic(t), Amounts(t)))
		}
	}
	return parts
}

func isLookup(t record.Traffic) bool { return t.Kind == record.Lookup || t.Kind == record.FailedLookup }

func describeTraffic(t record.Traffic) string {
	switch {
	case t.Kind == record.Inbound:
		return "replies to inbound traffic"
	case t.Kind == record.Further:
		return "further destinations"
	case t.Kind == record.FailedLookup:
		return fmt.Sprintf("%s: %s (not found)", record.Lookup, t.Destination)
	case t.NeedsUnchecked:
		return fmt.Sprintf("%s: %s (naming another host)", t.Kind, t.Destination)
	case t.NeedsPrivate:
		return fmt.Sprintf("%s: %s (at a private address)", t.Kind, t.Destination)
	}
	return fmt.Sprintf("%s: %s", t.Kind, t.Destination)
}

// Amounts writes how much passed between a container and a destination.
func Amounts(t record.Traffic) string {
	size := func(bytes uint64) string { return Size(int64(min(bytes, math.MaxInt64))) }
	return fmt.Sprintf("%s, %s sent, %s received",
		Count(t.Connections, "connection"), size(t.SentBytes), size(t.ReceivedBytes))
}

// Count writes a number with a noun whose plural ends in s.
func Count[N int | uint64](number N, noun string) string {
	if number == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", number, noun)
}
