package gvisor

import (
	"errors"
	"fmt"
	"hardened/internal/node/guestreport"
	"hardened/internal/syscalls"
	"io"
	"math"
	"net"
	"os"
	"runtime"
	"slices"
)

const (
	traceConfig = "/trace.json"
	traceSocket = "/trace.sock"
)

// errFatalCall ends a trace, and with it the container.
var errFatalCall = errors.New("a fatal call")

// trace takes what gVisor's kernel reports, and keeps the tally. A flood costs the container's own CPU time, and nobody else's.
type trace struct {
	reported []int
	tally    guestreport.Writer
	conn     *net.UnixConn
	// started is closed by the first report, which comes before the workload runs.
	started    chan struct{}
	hasStarted bool
}

// listenForTrace writes the session's config. Its socket has a path, so it is for the backstage's thread.
func listenForTrace(reported []int) (*net.UnixListener, error) {
	type object = map[string]any
	points := []object{{"name": "container/start"}, {"name": "sentry/task_exit", "context_fields": []string{"group_id"}}}
	for _, number := range reported {
		points = append(points, object{"name": fmt.Sprintf("syscall/sysno/%d/enter", number)})
	}
	// With a full socket the caller waits. By default its report would be dropped, and a flood could hide a fatal call.
	sink := object{"name": "remote", "config": object{"endpoint": traceSocket, "retries": math.MaxInt32, "backoff_max": "2ms"}}
	if err := writeJSON(traceConfig, object{"trace_session": object{"name": "Default", "points": points, "sinks": []object{sink}}}); err != nil {
		return nil, err
	}
	listener, err := net.ListenUnix("unixpacket", &net.UnixAddr{Name: traceSocket})
	if err == nil {
		listener.SetUnlinkOnClose(false) // on another thread, the path would be the image's
	}
	return listener, err
}

func newTrace(reported []int) *trace {
	return &trace{reported: reported, tally: guestreport.Writer{Page: os.NewFile(tallyFD, "tally")}, started: make(chan struct{})}
}

// follow takes one connection, and returns when that ends.
func (t *trace) follow(listener *net.UnixListener) (err error) {
	t.conn, err = listener.AcceptUnix()
	if err = errors.Join(err, listener.Close()); err != nil {
		return err
	}
	buffer := make([]byte, maxReportSize) // of a longer one, which only the start can be, the rest is dropped
	if _, err := t.conn.Read(buffer); err != nil {
		return err
	}
	if _, err := t.conn.Write(handshake); err != nil {
		return err
	}
	for {
		size, err := t.conn.Read(buffer)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = t.take(buffer[:size])
		}
		if err != nil {
			return err
		}
	}
}

func (t *trace) take(message []byte) error {
	r, err := parseReport(message)
	switch {
	case err != nil:
		return err
	case r.kind == startReport && !t.hasStarted:
		t.hasStarted = true
		close(t.started)
	case r.kind == exitReport && r.process == 1:
		return t.tally.SetStatus(r.status)
	case r.kind == callReport && r.call < guestreport.MaxCalls && slices.Contains(t.reported, int(r.call)):
		if err = t.tally.Count(int(r.call)); syscalls.IsFatal(syscalls.Arch(runtime.GOARCH).Name(int(r.call))) {
			return errFatalCall
		}
	}
	return err
}
