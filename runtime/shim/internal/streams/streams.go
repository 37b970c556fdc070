// Package streams carries a process's stdio to and from the pipes, files and loggers that an engine names.
package streams

import (
	"context"
	"errors"
	"hardened/internal/undo"
	"hardened/runtime/internal/stdio"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

const (
	// drainTimeout is how long a process's descendants may hold its output open after its deletion was asked for.
	drainTimeout = 10 * time.Second
	// finishTimeout is how long an exit waits for an engine that does not read its terminal's last output.
	finishTimeout = time.Second
)

// Names are an engine's. Each may be empty, and Stdout may be a URI that stands for Stderr too.
type Names struct {
	Stdin, Stdout, Stderr string
	IsTerminal            bool
}

// Owner is whom a logger is told that it logs for.
type Owner struct{ Namespace, ID string }

// Streams are those of one process.
type Streams struct {
	// input is the engine's. holder keeps it from ending when a client detaches.
	input, holder *os.File
	outputs       [2]io.WriteCloser
	// theirs and ours are the two ends of the process's pipes. It is given no file of the engine's.
	theirs, ours [3]*os.File
	terminal     *terminal
	copying      sync.WaitGroup
	closing      sync.Once
	owned        undo.Stack
}

// Open connects to the engine. The caller must then call Carry, and in the end Close.
func Open(ctx context.Context, names Names, owner Owner) (_ *Streams, err error) {
	s := &Streams{}
	defer s.owned.RunIfFailed(&err)
	if names.Stdin != "" {
		if s.input, err = s.open(names.Stdin, os.O_RDONLY|syscall.O_NONBLOCK); err == nil {
			s.holder, err = s.open(names.Stdin, os.O_WRONLY|syscall.O_NONBLOCK)
		}
	}
	if err == nil {
		err = s.openOutputs(ctx, names, owner)
	}
	if err == nil && !names.IsTerminal {
		err = s.makePipes()
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Streams) open(path string, flags int) (*os.File, error) {
	file, err := os.OpenFile(path, flags, 0o644)
	if err == nil {
		s.owned.PushClose(file)
	}
	return file, err
}

func (s *Streams) pipe() (from, into *os.File, err error) {
	if from, into, err = os.Pipe(); err == nil {
		s.owned.PushClose(from, into)
	}
	return from, into, err
}

func (s *Streams) makePipes() (err error) {
	for i, isUsed := range []bool{s.input != nil, s.outputs[0] != nil, s.outputs[1] != nil} {
		switch {
		case !isUsed:
			s.theirs[i], err = s.open(os.DevNull, os.O_RDWR)
		case i == 0:
			s.theirs[i], s.ours[i], err = s.pipe()
		default:
			s.ours[i], s.theirs[i], err = s.pipe()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Theirs returns the stdio for a process without a terminal.
func (s *Streams) Theirs() [3]*os.File { return s.theirs }

// Carry begins to copy, once the process has its stdio or has failed to start.
// It takes over the master of a terminal, if there is one.
func (s *Streams) Carry(master *os.File) {
	for _, file := range s.theirs {
		_ = file.Close()
	}
	if master != nil {
		s.terminal = &terminal{master: master}
		s.owned.PushClose(master)
		s.carryIn(master) // the end of the input hangs up
		s.carryOut(s.outputs[0], s.terminal)
		if s.outputs[1] != nil {
			_ = s.outputs[1].Close()
		}
		return
	}
	if s.ours[0] != nil {
		s.carryIn(s.ours[0])
	}
	for i, output := range s.outputs {
		if from := s.ours[i+1]; from != nil {
			s.carryOut(output, from)
		}
	}
}

func (s *Streams) carryIn(to io.WriteCloser) {
	if s.input != nil {
		go func() {
			_ = copyStream(to, s.input)
			_ = errors.Join(to.Close(), s.input.Close())
		}()
	}
}

func (s *Streams) carryOut(to io.WriteCloser, from io.Reader) {
	s.copying.Go(func() {
		// A full disk or a dead logger must not stop the container.
		if to == nil || copyStream(to, from) != nil {
			_ = copyStream(io.Discard, from)
		}
		if to != nil {
			_ = to.Close()
		}
	})
}

// copyStream hides the files' own ways to copy, which fail for pipes and then take a larger buffer.
func copyStream(to io.Writer, from io.Reader) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, 16<<10))
	return err
}

// EndInput lets the process see the end of its input, once the engine has closed its side.
func (s *Streams) EndInput() { _ = s.holder.Close() }

// Resize does nothing without a terminal.
func (s *Streams) Resize(width, height uint16) error {
	if s.terminal == nil {
		return nil
	}
	return stdio.SetSize(s.terminal.master, width, height)
}

// Finish is called when the process has ended. It waits until the engine has been sent a terminal's last output,
// since some clients stop reading at the exit.
func (s *Streams) Finish() {
	if s.terminal != nil {
		s.terminal.finish()
		s.awaitOutput(context.Background(), finishTimeout)
	}
}

// Close waits for the rest of the output.
func (s *Streams) Close(ctx context.Context) {
	s.closing.Do(func() {
		s.awaitOutput(ctx, drainTimeout)
		s.owned.Run()
	})
}

func (s *Streams) awaitOutput(ctx context.Context, timeout time.Duration) {
	ctx, drained := context.WithTimeout(ctx, timeout)
	go func() {
		s.copying.Wait()
		drained()
	}()
	<-ctx.Done()
}
