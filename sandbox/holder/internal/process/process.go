package process

import (
	"context"
	"errors"
	"hardened/sandbox/holder/internal/backlog"
	"hardened/sandbox/holder/internal/container"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/lasting"
	"io"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxSignal = 64
	// tick is how closely a time limit follows pauses.
	tick = 100 * time.Millisecond
)

// Process is one that a caller has started.
type Process struct {
	command lasting.Command
	started time.Time
	child   *container.Child
	log     *backlog.Log
	// ended is done once it has been reaped, which does not wait for its output.
	ended context.Context
	end   func()
	// writing keeps one input from being mixed with another.
	writing    chan struct{}
	isTimedOut atomic.Bool
	// exit is set after its last output, and told when a caller first gets that.
	exit atomic.Pointer[lasting.Exit]
	told atomic.Pointer[time.Time]
}

func newProcess(command lasting.Command, child *container.Child, log *backlog.Log) *Process {
	p := &Process{command: command, started: time.Now().UTC(), child: child, log: log, writing: make(chan struct{}, 1)}
	p.ended, p.end = context.WithCancel(context.Background())
	return p
}

// run returns when nothing in the sandbox has the process's output open any more.
func (p *Process) run() {
	defer p.child.Close()
	var own, all sync.WaitGroup
	var code int // it is set before ended is done
	wasKilled := func() bool { return code == 128+int(unix.SIGKILL) }
	for stream, file := range p.child.Outputs {
		own.Add(1)
		all.Go(func() {
			source := newOutput(p.ended, file, p.child.HasRelay)
			source.copyOwn(func(data []byte) {
				if p.child.IsInGuest() && stream != lasting.Stdout {
					data = p.withoutComplaint(data, wasKilled)
				}
				if len(data) > 0 {
					p.log.Append(stream, data)
				}
			})
			own.Done()
			source.discardRest()
		})
	}
	exit := p.child.Wait()
	code = exit.Code
	exit.IsTimedOut = p.isTimedOut.Load() && exit.Signal == int(unix.SIGKILL)
	for _, file := range p.child.Outputs {
		_ = file.SetReadDeadline(time.Now()) // wakes its reader
	}
	p.end()
	if p.command.Terminal == nil {
		_ = p.child.Input.Close()
	}
	own.Wait()
	p.exit.Store(&exit)
	p.log.Close()
	all.Wait()
}

// enforceLimit counts only the ticks at whose end the sandbox runs.
func (p *Process) enforceLimit(isPaused func() bool) {
	if p.command.TimeoutMS == 0 {
		return
	}
	last := time.Now()
	for left := time.Duration(p.command.TimeoutMS) * time.Millisecond; left > 0; {
		select {
		case <-p.ended.Done():
			return
		case <-time.After(min(max(left, 10*time.Millisecond), tick)):
		}
		passed := time.Since(last)
		last = last.Add(passed)
		if !isPaused() {
			left -= passed
		}
	}
	p.isTimedOut.Store(true)
	_ = p.child.Signal(unix.SIGKILL)
}

// Describe returns its state.
func (p *Process) Describe() lasting.Process {
	return lasting.Process{PID: p.child.PID, Command: p.command, Started: p.started, Exit: p.exit.Load()}
}

func (p *Process) endedError() error {
	return errkind.NotFound.Errorf("the process %d has ended", p.child.PID)
}

// Signal is for its process group, and SIGKILL for its whole session.
func (p *Process) Signal(signal int) error {
	if signal < 1 || signal > maxSignal {
		return errkind.Invalid.Errorf("%d is no signal; those go from 1 to %d", signal, maxSignal)
	}
	if p.ended.Err() != nil || p.child.Signal(syscall.Signal(signal)) != nil {
		return p.endedError()
	}
	return nil
}

// Reader follows a process, which waits for it. The caller closes it.
type Reader struct {
	process *Process
	output  *backlog.Reader
}

// Attach begins at an offset of the output, or at [holderapi.FromNow].
func (p *Process) Attach(offset int64) (*Reader, error) {
	if offset < holderapi.FromNow {
		return nil, errkind.Invalid.Errorf("%d is no offset of a process's output", offset)
	}
	return &Reader{p, p.log.Follow(offset)}, nil
}

// Describe returns the state of its process.
func (r *Reader) Describe() lasting.Process { return r.process.Describe() }

// Next waits for an event.
func (r *Reader) Next(ctx context.Context) (lasting.Event, error) {
	output, err := r.output.Next(ctx)
	if errors.Is(err, io.EOF) {
		return lasting.Event{Exit: r.process.exit.Load()}, nil
	}
	return lasting.Event{Output: &output}, err
}

// ConfirmExit says that a caller has been told, so that the process need not be kept for long.
func (r *Reader) ConfirmExit() { r.process.told.CompareAndSwap(nil, new(time.Now())) }

// Close detaches.
func (r *Reader) Close() { r.output.Close() }
