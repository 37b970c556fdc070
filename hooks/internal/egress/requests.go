package egress

import (
	"cmp"
	"fmt"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/record"
	"hardened/policy"
	"slices"
	"sync"
	"time"
)

// maxRequests is how many destinations one container may have waiting, so that it cannot bury another's.
const maxRequests = 16

// requests are the destinations for which the gate holds connections. One stays until it is answered or its time
// is over, even if its client has given up, since the answer also holds for the next attempt.
type requests struct {
	mu   sync.Mutex
	list []request
}

type request struct {
	Destination policy.Destination `json:"Destination"`
	Since       time.Time          `json:"Since"`
	Until       time.Time          `json:"Until"`
}

func (r request) record() record.Request {
	return record.Request{Destination: r.Destination.String(), Since: r.Since, Until: r.Until}
}

// waiting drops the requests that are settled. The caller holds their lock.
func (c *Controller) waiting() []request {
	egress := c.Egress()
	c.requests.list = slices.DeleteFunc(c.requests.list, func(r request) bool {
		return time.Now().After(r.Until) || egress.Decide(r.Destination) != policy.Ask
	})
	return c.requests.list
}

// Waiting lists the requests that the operator can answer.
func (c *Controller) Waiting() (list []record.Request) {
	c.requests.mu.Lock()
	defer c.requests.mu.Unlock()
	for _, r := range c.waiting() {
		list = append(list, r.record())
	}
	return list
}

// DenyWaiting is for a container that has ended. Its report then says what it was waiting for.
func (c *Controller) DenyWaiting() {
	c.requests.mu.Lock()
	unanswered := c.waiting()
	c.requests.list = nil
	c.requests.mu.Unlock()
	for _, r := range unanswered {
		d := r.Destination
		refusal := gateapi.Refusal{Cause: gateapi.NotAllowed, Host: policy.Host(d.Name), Port: d.Port}
		if d.Name == "" {
			refusal.Detail = d.Addresses.Addr().String()
		}
		c.container.Refused(refusal)
	}
}

// ask returns how long a connection to a destination may be held. Only the gate's questions call it.
func (c *Controller) ask(text string) (time.Duration, error) {
	parsed, err := policy.ParseDestinations(text)
	if err != nil || c.Egress().Decide(parsed[0]) != policy.Ask {
		return 0, err
	}
	r, isNew := c.findRequest(parsed[0])
	switch {
	case r.Until.IsZero():
		limit := fmt.Sprintf("%d destinations that wait for the operator", maxRequests)
		c.container.Refused(gateapi.Refusal{Cause: gateapi.OverLimit, Detail: limit})
		return 0, nil
	case isNew:
		c.container.Asked(r.record())
	}
	return time.Until(r.Until), nil
}

// findRequest adds one if there is none, and returns the zero value if there is no room for that.
func (c *Controller) findRequest(d policy.Destination) (_ request, isNew bool) {
	c.requests.mu.Lock()
	defer c.requests.mu.Unlock()
	list := c.waiting()
	if i := slices.IndexFunc(list, func(r request) bool { return r.Destination == d }); i >= 0 {
		return list[i], false
	}
	if len(list) == maxRequests {
		return request{}, false
	}
	now := time.Now().UTC()
	r := request{d, now, now.Add(cmp.Or(c.container.Egress.AskTime, policy.DefaultAskTime))}
	c.requests.list = append(c.requests.list, r)
	c.container.Saved.Put("requests", c.requests.list)
	return r, true
}
