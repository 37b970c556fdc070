package main

import (
	"context"
	"errors"
	"fmt"
	"hardened/internal/ops/cmdline"
	"hardened/sandbox/client"
	"io"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	inputChunk = 256 << 10
	// controlTimeout keeps a service that does not answer from making Ctrl-C useless.
	controlTimeout = 5 * time.Second
)

// session joins this program's streams and signals to a process in a sandbox.
type session struct {
	ctx context.Context
	box *client.Lasting
	// attachment is the first one. It counts what later ones have lost too.
	attachment *client.Attachment
	signals    chan os.Signal
	// stopCancelling keeps a signal from ending ctx, once it can be passed on.
	stopCancelling func() bool
	cancel         context.CancelFunc
	isRaw          bool
}

// left is the end of a session whose process runs on.
type left struct{ code int }

func (left) Error() string { return "the process runs on" }

func newSession(ctx context.Context, box *client.Lasting) *session {
	s := &session{box: box, signals: make(chan os.Signal, 16)}
	s.ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s.stopCancelling = context.AfterFunc(ctx, s.cancel)
	signal.Notify(s.signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT,
		syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // or it would leave the terminal raw
	return s
}

func (s *session) close()            { s.cancel() }
func (s *session) hasTerminal() bool { return s.attachment.Terminal != nil }

// follow returns how this program is to exit.
func (s *session) follow(hasInput bool) error {
	s.stopCancelling()
	exit, err := s.relay(hasInput)
	if gone, hasLeft := errors.AsType[left](err); hasLeft {
		remark("%s", s.howToAttach())
		return &cmdline.Exit{Code: gone.code}
	}
	switch {
	case errors.Is(err, errNoReader):
		_ = s.signal(syscall.SIGPIPE) // as a pipe of its own would
		return &cmdline.Exit{Code: signalled + int(syscall.SIGPIPE)}
	case err != nil:
		return s.explain(err)
	case exit.IsTimedOut:
		remark("the process was killed at its time limit")
	case exit.IsOutOfMemory:
		remark("the process was killed for lack of memory; the sandbox's report says more")
	case exit.Signal == int(syscall.SIGKILL):
		if end := s.end(); end != nil {
			remark("%v", end)
		}
	}
	if s.attachment.Lost > 0 {
		remark("%d bytes of the output were no longer kept", s.attachment.Lost)
	}
	return &cmdline.Exit{Code: exit.Code}
}

func (s *session) howToAttach() string {
	const format = "to follow the process again, run: hardened sandbox attach %s %d"
	return fmt.Sprintf(format, s.box.ID, s.attachment.PID)
}

// end is nil unless the sandbox is known to have ended.
func (s *session) end() error {
	ctx, cancel := context.WithTimeout(s.ctx, controlTimeout)
	defer cancel()
	// Its processes end first. A use of it waits for an end that is under way, and a description does not.
	if _, err := s.box.Processes(ctx); err == nil {
		return nil
	}
	for {
		described, _ := s.box.Describe(ctx)
		if described.End != nil {
			return fmt.Errorf("the sandbox has ended (%s)", endOf(described))
		}
		if described.State != client.Running {
			return nil
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (s *session) explain(err error) error {
	if end := s.end(); end != nil {
		return end
	}
	return fmt.Errorf("%w; %s", err, s.howToAttach())
}

// relay has the terminal as it was by the time that it returns.
func (s *session) relay(hasInput bool) (client.Exit, error) {
	stdout, stderr := safe(os.Stdout), safe(os.Stderr)
	if s.hasTerminal() {
		stdout = os.Stdout
	}
	s.isRaw = hasInput && s.hasTerminal() && isTerminal(os.Stdin)
	if s.isRaw {
		restore, err := makeRaw(os.Stdin)
		if err != nil {
			return client.Exit{}, err
		}
		defer restore()
	}
	exited := make(chan client.Exit, 1)
	failed := make(chan error, 2)
	go func() {
		if exit, err := s.copyOutput(&ownOutput{to: stdout}, &ownOutput{to: stderr}); err != nil {
			failed <- err
		} else {
			exited <- exit
		}
	}()
	if hasInput {
		go func() {
			if err := s.sendInput(); err != nil && !takesNoMore(err) {
				failed <- err
			}
		}()
	}
	for {
		select {
		case exit := <-exited:
			return exit, nil
		case err := <-failed:
			return client.Exit{}, err
		case received := <-s.signals:
			if err := s.handle(received.(syscall.Signal)); err != nil {
				return client.Exit{}, err
			}
		}
	}
}

var errNoReader = errors.New("the output has no reader")

// ownOutput tells a failure of this program's output from one of the connection to the service.
type ownOutput struct {
	to        io.Writer
	hasFailed bool
}

func (o *ownOutput) Write(data []byte) (int, error) {
	count, err := o.to.Write(data)
	o.hasFailed = err != nil
	if errors.Is(err, syscall.EPIPE) {
		err = errNoReader
	}
	return count, err
}

// handle passes no signal on from a raw terminal, where keys send none and a shell would ignore most.
func (s *session) handle(received syscall.Signal) error {
	if received == syscall.SIGWINCH {
		if s.hasTerminal() {
			s.resize()
		}
		return nil
	}
	if s.isRaw || received == syscall.SIGQUIT || s.signal(received) != nil {
		return left{signalled + int(received)}
	}
	return nil
}

func (s *session) signal(number syscall.Signal) error {
	ctx, cancel := context.WithTimeout(s.ctx, controlTimeout)
	defer cancel()
	return s.box.Signal(ctx, s.attachment.PID, int(number))
}

func (s *session) resize() {
	ctx, cancel := context.WithTimeout(s.ctx, controlTimeout)
	defer cancel()
	if size := terminalSize(); size != (client.Size{}) {
		_ = s.box.Resize(ctx, s.attachment.PID, size) // it may have ended
	}
}

func (s *session) sendInput() error {
	var keys leavingKeys
	for chunk := make([]byte, inputChunk); ; {
		count, err := os.Stdin.Read(chunk)
		if errors.Is(err, io.EOF) && !s.isRaw {
			return s.retry(isUnsent, func() error { return s.box.CloseInput(s.ctx, s.attachment.PID) })
		} else if err != nil {
			return err
		}
		data, leaves := chunk[:count], false
		if s.isRaw {
			data, leaves = keys.filter(data)
		}
		if err := s.retry(isUnsent, func() error { return s.box.Input(s.ctx, s.attachment.PID, data) }); err != nil {
			return err
		}
		if leaves {
			return left{}
		}
	}
}

// takesNoMore reports whether input has failed because the process has closed its stdin, or has ended.
func takesNoMore(err error) bool {
	refusal, ok := errors.AsType[*client.Error](err)
	return ok && (refusal.Status == http.StatusBadRequest || refusal.Status == http.StatusNotFound)
}
