package container

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/node/monitorapi"
	"slices"
	"time"
)

// Reports returns those of the running containers that match a query.
func (n *Node) Reports(query string) []record.Report {
	var reports []record.Report
	for _, c := range n.all() {
		if monitorapi.Matches(c.who, query) == monitorapi.NoMatch {
			continue
		}
		if report, isLive := c.report(); isLive {
			reports = append(reports, report)
		}
	}
	return reports
}

// only finds the best match for a query. Of a pod's containers, the one without a name only holds its namespaces.
func (n *Node) only(query string) (*Container, error) {
	var (
		found []*Container
		best  = monitorapi.ByPrefix
	)
	for _, c := range n.all() {
		switch match := monitorapi.Matches(c.who, query); {
		case query == "", match == monitorapi.ByPod && c.who.Name == "":
		case match > best:
			found = []*Container{c}
			best = match
		case match == best:
			found = append(found, c)
		}
	}
	switch {
	case len(found) == 0:
		return nil, fmt.Errorf("no running container is called %.100q", query)
	case len(found) > 1:
		var names []string
		for _, c := range found {
			names = append(names, cmp.Or(c.who.Name, c.who.ID))
		}
		slices.Sort(names)
		return nil, fmt.Errorf("%.100q means %d containers, such as %s and %s; give an id, or namespace/pod/container",
			query, len(found), names[0], names[1])
	}
	return found[0], nil
}

// AwaitEnd returns once a container's ending is on record.
func (n *Node) AwaitEnd(request monitorapi.Request) error {
	c := n.Find(request.Token)
	if c == nil {
		return nil
	}
	select {
	case <-c.ended:
		return nil
	case <-time.After(monitorapi.Timeout - time.Second):
		return errors.New("the container's init has not ended")
	}
}

// Delete records that a container is deleted, after its ending.
func (n *Node) Delete(request monitorapi.Request) error {
	defer n.Record(record.Entry{Event: record.EventDelete, Container: &request.Container})
	return n.AwaitEnd(request)
}

// RecordRefusal records a create, an exec or an update that the runtime has refused.
func (n *Node) RecordRefusal(request monitorapi.Request) error {
	refusal := request.Refusal
	if refusal == nil {
		return errors.New("a refusal without a reason")
	}
	entry := record.Entry{
		Event: record.EventRefusal, Container: &request.Container, Program: request.Program, Note: refusal.Error(),
	}
	switch c := n.Find(request.Token); {
	case request.Operation == monitorapi.RefuseCreate:
		entry.Report = new(record.RefusedReport(request.Container, refusal))
		n.Record(entry)
	case c == nil:
		n.Record(entry)
	case request.Operation == monitorapi.RefuseExec:
		c.execs.Refuse(request.Program, refusal)
	default:
		c.state.RecordRoutine(entry)
		c.state.Flush()
	}
	return nil
}

// NoteCall is also for a sandbox that has ended, whose files can still be saved.
func (n *Node) NoteCall(request monitorapi.Request) error {
	n.Record(record.Entry{Event: record.EventCall, Container: &request.Container, Note: request.Reason})
	return nil
}
