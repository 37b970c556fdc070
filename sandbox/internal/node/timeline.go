package node

import (
	"fmt"
	"hardened/hooks/record"
	"time"
)

const timelineLength = 300

// shownEvents leave out the steps that every container takes, but for its start and its end.
// They also leave out unlisted destinations, since one container's can outnumber the whole timeline.
var shownEvents = []record.Event{
	record.EventStart, record.EventRefusal, record.EventDenial, record.EventIndicator,
	record.EventKill, record.EventEnd, record.EventEgress, record.EventAsk, record.EventMonitor,
}

// Event is an entry of the audit log, in a phrase.
type Event struct {
	Sequence  uint64            `json:"seq"`
	Time      time.Time         `json:"time"`
	Event     record.Event      `json:"event"`
	Container *record.Container `json:"container,omitempty"`
	// Detail may be an attacker's text.
	Detail string `json:"detail,omitempty"`
}

func eventOf(entry record.Entry) Event {
	event := Event{entry.Sequence, entry.Time, entry.Event, entry.Container, entry.Note}
	switch indicator := entry.Indicator; {
	case entry.Note != "":
	case entry.Denial != nil:
		event.Detail = fmt.Sprintf("%s: %s", entry.Denial.Kind, entry.Denial.What)
	case indicator != nil:
		event.Detail = fmt.Sprintf("%s (%s): %s", indicator.Pattern, indicator.Severity, indicator.Evidence)
	case entry.Request != nil:
		event.Detail = entry.Request.Destination
	case entry.Report != nil:
		event.Detail = entry.Report.Reason
	}
	return event
}
