package node

import (
	"cmp"
	"context"
	"hardened/hooks/record"
	"hardened/internal/node/monitorapi"
	"hardened/sandbox/internal/errkind"
	"slices"
	"sync"
	"time"
)

// Waiting has the requests for which the node's containers hold connections.
type Waiting struct {
	// Time lets a reader tell how long each has left, whatever its own clock says.
	Time time.Time `json:"time"`
	// Requests has the oldest first.
	Requests []Request `json:"requests"`
}

// Request is one container's.
type Request struct {
	Container record.Container `json:"container"`
	record.Request
}

// Answer names the request that it is for.
type Answer struct {
	ContainerID string `json:"container_id"`
	Destination string `json:"destination"`
}

// Decision is an operator's answer.
type Decision struct {
	Answer
	IsAllow  bool   `json:"allow"`
	Operator string `json:"operator"`
}

// Receipt is for an answer that has been applied.
type Receipt struct {
	// Obstacle is what still keeps the container from a destination that is now allowed.
	Obstacle string `json:"obstacle,omitempty"`
}

// Waiting asks the monitor each time, so that it never lists a request that has been answered.
func (*Observer) Waiting(context.Context) (Waiting, error) {
	live, _, err := readLive("")
	waiting := Waiting{Time: time.Now().UTC(), Requests: []Request{}}
	for _, report := range live {
		for _, request := range report.Waiting {
			waiting.Requests = append(waiting.Requests, Request{report.Container, request})
		}
	}
	slices.SortStableFunc(waiting.Requests, func(a, b Request) int { return a.Since.Compare(b.Since) })
	return waiting, err
}

// answering lets only the first of two answers find its request. A second allow would open private addresses too.
var answering sync.Mutex

// Decide applies an answer to the request's connections, and to the container's later ones to that destination.
func (*Observer) Decide(_ context.Context, d Decision) (Receipt, error) {
	answering.Lock()
	defer answering.Unlock()
	if err := d.check(); err != nil {
		return Receipt{}, err
	}
	request := monitorapi.Request{
		Operation: monitorapi.DenyEgress, Query: d.ContainerID,
		EgressChange: &monitorapi.EgressChange{Destination: d.Destination, Operator: d.Operator},
	}
	if d.IsAllow {
		request.Operation = monitorapi.ChangeEgress
	}
	response, err := monitorapi.Call(request)
	if err != nil || !d.IsAllow {
		return Receipt{}, d.explain(err)
	}
	return Receipt{Obstacle: response.Reports[0].Reason}, nil
}

// check keeps an answer to what a container has asked for. Only root, with `hardened allow`, can open anything else.
func (a Answer) check() error {
	if a.ContainerID == "" || a.Destination == "" {
		return errkind.Invalid.Errorf("an answer needs the container_id and the destination of a waiting request")
	}
	live, _, err := readLive(a.ContainerID)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(live, func(r record.Report) bool { return r.ID == a.ContainerID })
	if at < 0 {
		return errkind.NotFound.Errorf("the container has ended, or none has the id %.100q", a.ContainerID)
	}
	if !slices.ContainsFunc(live[at].Waiting, func(r record.Request) bool { return r.Destination == a.Destination }) {
		const format = "no request for %.300q is waiting; its time has run out, or it has been answered, " +
			"or the list spells it otherwise"
		return errkind.Ended.Errorf(format, a.Destination)
	}
	return nil
}

// explain puts a failure down to the end of the container or the request, if that has come meanwhile.
func (a Answer) explain(err error) error {
	if err == nil {
		return nil
	}
	return cmp.Or(a.check(), err)
}
