package monitor

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/hooks/internal/proc"
	"hardened/hooks/record"
	"hardened/internal/node/monitorapi"
	"hardened/policy"
	"net"
	"slices"
	"time"
)

var errUnknown = monitorapi.ErrUnknownContainer

// steps are the operations that a caller takes to have failed if it gets no answer.
var steps = []monitorapi.Operation{
	monitorapi.Start, monitorapi.Exec, monitorapi.Launch, monitorapi.Pause, monitorapi.Resume, monitorapi.Update,
	monitorapi.ChangeEgress,
}

func (m *monitor) answer(conn *net.UnixConn) error {
	var (
		request  monitorapi.Request
		response monitorapi.Response
	)
	if err := monitorapi.Receive(conn, &request, &request.Files); err != nil {
		return err
	}
	defer request.Files.Close()
	if slices.Contains(steps, request.Operation) && proc.HasHungUp(conn) {
		return fmt.Errorf("a %s is not performed, since its caller has stopped waiting", request.Operation)
	}
	err := m.perform(request.Clipped(), &response)
	if err != nil {
		response.Error, response.IsUnknown = err.Error(), errors.Is(err, errUnknown)
		response.Refusal, _ = errors.AsType[*policy.Refusal](err)
	}
	return monitorapi.Send(conn, response, response.Files)
}

func (m *monitor) perform(request monitorapi.Request, response *monitorapi.Response) (err error) {
	if request.Version < monitorapi.OldestVersion || request.Version > monitorapi.Version {
		return fmt.Errorf("the monitor speaks version %d and the runtime version %d; to upgrade it, run: hardenedd --replace", monitorapi.Version, request.Version)
	}
	c := m.find(request.Token)
	switch request.Operation {
	case monitorapi.Register:
		return m.register(request)
	case monitorapi.List:
		response.Reports = m.list(request.Query)
		return nil
	case monitorapi.ChangeEgress:
		response.Reports, err = m.changeEgress(request.Query, request.EgressChange)
		return err
	case monitorapi.RefuseCreate, monitorapi.RefuseExec, monitorapi.RefuseUpdate:
		return m.recordRefusal(request, c)
	case monitorapi.AwaitEnd, monitorapi.Delete:
		if c != nil {
			err = c.awaitEnd(monitorapi.Patience - time.Second)
		}
		if request.Operation == monitorapi.Delete {
			m.record(record.Entry{Event: record.EventDelete, Container: &request.Container})
		}
		return err
	}
	if c == nil {
		return errUnknown
	}
	switch request.Operation {
	case monitorapi.Start:
		return c.start(request)
	case monitorapi.Exec:
		c.throttle.run(func() { err = c.admitExec(request) })
		if err == nil {
			response.Files = c.rulesets
		}
		return err
	case monitorapi.Launch:
		c.throttle.run(func() { err = c.admitLaunch(request) })
		if err == nil {
			response.Files = c.rulesets
		}
		return err
	case monitorapi.Return:
		response.Reports, err = c.noteReturn(request.Return)
		return err
	case monitorapi.Withdraw:
		c.locked(func() { c.dropTickets(func(t ticket) bool { return t.name == request.Ticket }) })
		return nil
	case monitorapi.Kill:
		c.abort(cmp.Or(request.Reason, "it was deleted by force, with its state damaged or unfinished"))
		return nil
	case monitorapi.Relay:
		return c.relayOutput(request)
	case monitorapi.Update, monitorapi.Pause, monitorapi.Resume:
		return c.change(request)
	}
	return fmt.Errorf("unknown operation %q", request.Operation)
}

func (m *monitor) list(query string) []record.Report {
	var reports []record.Report
	for _, c := range m.containers() {
		if monitorapi.Matches(c.state.Container, query) == monitorapi.NoMatch {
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
	if request.Operation == monitorapi.RefuseCreate {
		reason := (&policy.Refusal{What: refusal.What, Why: refusal.Why}).Error()
		entry.Report = new(record.NewReport(request.Container, record.Refused, reason))
		entry.Report.Hint = refusal.Hint
	} else if c != nil {
		if request.Operation == monitorapi.RefuseExec {
			defer c.apply(func() { c.state.RefusedExec(now(), *refusal) })
		}
		c.noteRoutine(entry)
		return nil
	}
	m.record(entry)
	return nil
}
