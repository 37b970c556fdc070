package gvisor

import (
	"errors"
	"fmt"
	"hardened/internal/jsonfile"
	"hardened/internal/node/guestreport"
	"hardened/internal/syscalls"
	"hardened/runtime/internal/guest"
	"io"
	"math"
	"net"
	"os"
	"runtime"
	"slices"
	"time"
)

const (
	traceConfig = "/trace.json"
	traceSocket = "/trace.sock"

	native = syscalls.Arch(runtime.GOARCH)
)

// reportTimeout is for a report that has been sent already.
const reportTimeout = 5 * time.Second

// errFatalCall ends a trace, and with it the container.
var errFatalCall = errors.New("a fatal call")

// trace takes what gVisor's kernel reports, and counts it in the guest report.
// A flood costs the container's own CPU time, and nobody else's.
type trace struct {
	// reported are the numbers of the calls that gVisor is asked to report.
	reported []int
	counts   guestreport.Writer
	conn     *net.UnixConn
	// started is closed by the first report, which comes before the workload runs, and ended after the last.
	started, ended chan struct{}
	hasStarted     bool
}

// startTrace writes the session's config, and waits in the background for the kernel to connect.
// Its socket has a path, so it is for the helper thread.
func startTrace(permitted []string) (*trace, error) {
	t := &trace{started: make(chan struct{}), ended: make(chan struct{})}
	t.counts.Page = os.NewFile(guest.ReportFD, "guest report")
	type object = map[string]any
	points := []object{
		{"name": "container/start"},
		{"name": "sentry/task_exit", "context_fields": []string{"group_id"}},
	}
	for number, name := range native.All() {
		if syscalls.IsReportedByGvisor(name, permitted) {
			t.reported = append(t.reported, number)
			points = append(points, object{"name": fmt.Sprintf("syscall/sysno/%d/enter", number)})
		}
	}
	// With a full socket the caller waits. By default its report would be dropped, and a flood could hide a fatal call.
	sink := object{"endpoint": traceSocket, "retries": math.MaxInt32, "backoff_max": "2ms"}
	session := object{"name": "Default", "points": points, "sinks": []object{{"name": "remote", "config": sink}}}
	if err := jsonfile.Write(traceConfig, object{"trace_session": session}); err != nil {
		return nil, err
	}
	listener, err := net.ListenUnix("unixpacket", &net.UnixAddr{Name: traceSocket})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // on another thread, the path would be the image's
	go func() {
		switch err := t.follow(listener); {
		case errors.Is(err, errFatalCall):
			guest.Exit(guest.Killed, nil) // the monitor says why
		case err != nil:
			guest.Exit(guest.Killed, err)
		}
		close(t.ended)
	}()
	return t, nil
}

// awaitStart reports whether the kernel has told of the workload's start.
func (t *trace) awaitStart() bool {
	select {
	case <-t.started:
		return true
	case <-t.ended:
		return t.hasStarted
	case <-time.After(reportTimeout):
		return false
	}
}

// drain reads what the kernel reported last, so that an exit right after a fatal call hides nothing.
func (t *trace) drain() {
	_ = t.conn.CloseRead()
	<-t.ended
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
		return t.counts.SetStatus(r.status)
	case r.kind == callReport && r.call < guestreport.MaxCalls && slices.Contains(t.reported, int(r.call)):
		err = t.counts.Count(int(r.call))
		if syscalls.IsFatal(native.Name(int(r.call))) {
			return errFatalCall
		}
	}
	return err
}
