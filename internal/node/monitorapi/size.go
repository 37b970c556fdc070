package monitorapi

import (
	"fmt"
	"hardened/internal/plaintext"
	"slices"
)

const (
	// maxRequestSize holds a container's annotations, which libcontainer sends with a listener, even if JSON
	// spells each byte with six.
	maxRequestSize = 8 << 20
	// maxResponseSize holds the list of a full node's reports.
	maxResponseSize = 256 << 20

	// MaxText bounds each text that a request puts into the audit log.
	MaxText    = 1024
	maxChanges = 64
)

func sizeLimit(message any) int {
	switch message.(type) {
	case Response, *Response:
		return maxResponseSize
	}
	return maxRequestSize
}

func tooLarge(limit int) error { return fmt.Errorf("a message is larger than %d bytes", limit) }

// Clipped shortens the texts that a container's author can choose. So no refusal is too large to be recorded.
func (r Request) Clipped() Request {
	texts := []*string{
		&r.Container.ID, &r.Container.Name, &r.Container.Pod, &r.Container.Step, &r.Container.Profile,
		&r.Container.Owner, &r.Program, &r.Reason,
	}
	if r.Refusal != nil {
		r.Refusal = new(*r.Refusal)
		if len(r.Refusal.Hint) > MaxText { // it has all the text of the fix, and a part of that would be wrong
			r.Refusal.Fix = nil
		}
		texts = append(texts, &r.Refusal.What, &r.Refusal.Why, &r.Refusal.Hint)
	}
	if r.Registration != nil && r.Registration.Profile != nil {
		r.Registration = new(*r.Registration)
		r.Registration.Profile = new(*r.Registration.Profile)
		caller := &r.Registration.Profile.Origin.Caller // which is in the report, and in each fix
		texts = append(texts, &caller.Image, &caller.Service, &caller.Namespace)
	}
	r.Changes = slices.Clone(r.Changes[:min(len(r.Changes), maxChanges)])
	for i := range r.Changes {
		texts = append(texts, &r.Changes[i].What, &r.Changes[i].Reason)
	}
	for _, text := range texts {
		*text = plaintext.Clip(*text, MaxText)
	}
	return r
}
