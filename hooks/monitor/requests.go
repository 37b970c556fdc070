package monitor

import (
	"encoding/json"
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/fdpass"
	"hardened/internal/monitorapi"
	"hardened/internal/plaintext"
	"hardened/policy"
	"net"
	"time"
)

// maxText bounds each text that a request puts into the audit log.
const maxText = 1024

var errUnknown = errors.New("container not running: the monitor has no live container of this id")

func (m *monitor) answer(conn *net.UnixConn) error {
	var (
		request  monitorapi.Request
		response monitorapi.Response
	)
	fds, err := receive(conn, &request)
	if err != nil {
		return err
	}
	clipTexts(&request)
	if request.Version == monitorapi.Version && request.Operation == monitorapi.Register {
		err = m.register(request, fds)
	} else {
		fdpass.CloseAll(fds)
		response.Reports, err = m.perform(request)
	}
	if err != nil {
		response.Error = err.Error()
	}
	return json.NewEncoder(conn).Encode(response)
}

func clipTexts(request *monitorapi.Request) {
	c := &request.Container
	texts := []*string{&c.ID, &c.Name, &c.Pod, &c.Profile, &request.Program}
	if r := request.Refusal; r != nil {
		texts = append(texts, &r.What, &r.Why, &r.Hint)
	}
	request.Changes = request.Changes[:min(len(request.Changes), 64)]
	for i := range request.Changes {
		texts = append(texts, &request.Changes[i].What, &request.Changes[i].Reason)
	}
	for _, text := range texts {
		*text = plaintext.Clip(*text, maxText)
	}
}

func (m *monitor) perform(request monitorapi.Request) ([]record.Report, error) {
	if request.Version != monitorapi.Version {
		return nil, fmt.Errorf("the monitor speaks version %d and the runtime version %d; restart the monitor", monitorapi.Version, request.Version)
	}
	c := m.find(request.Token)
	switch request.Operation {
	case monitorapi.List:
		return m.list(request.Query), nil
	case monitorapi.ChangeEgress:
		return m.changeEgress(request.Query, request.EgressChange)
	case monitorapi.RefuseCreate, monitorapi.RefuseExec, monitorapi.RefuseUpdate:
		return nil, m.recordRefusal(request, c)
	case monitorapi.Delete:
		if c != nil {
			if err := c.awaitEnd(monitorapi.Patience - time.Second); err != nil {
				return nil, err
			}
		}
		return nil, m.audit.Append(record.Entry{Event: record.EventDelete, Container: &request.Container})
	case monitorapi.Start, monitorapi.Exec, monitorapi.Update:
		if c == nil {
			return nil, errUnknown
		}
		return nil, c.admit(request)
	default:
		return nil, fmt.Errorf("unknown operation %q", request.Operation)
	}
}

func (m *monitor) list(query string) []record.Report {
	var reports []record.Report
	for _, c := range m.containers() {
		if monitorapi.Matches(c.story.Container, query) == monitorapi.NoMatch {
			continue
		}
		if report, isLive := c.report(); isLive {
			reports = append(reports, report)
		}
	}
	return reports
}

func (m *monitor) recordRefusal(request monitorapi.Request, c *container) error {
	refusal := request.Refusal
	if refusal == nil {
		return errors.New("a refusal without a reason")
	}
	entry := record.Entry{Event: record.EventRefusal, Container: &request.Container, Program: request.Program, Note: refusal.Error()}
	switch {
	case request.Operation == monitorapi.RefuseCreate:
		reason := (&policy.Refusal{What: refusal.What, Why: refusal.Why}).Error()
		entry.Report = new(record.NewReport(request.Container, record.Refused, reason))
		entry.Report.Hint = refusal.Hint
	case request.Operation == monitorapi.RefuseExec && c != nil:
		c.refusedExec(*refusal)
	}
	return m.audit.Append(entry)
}
