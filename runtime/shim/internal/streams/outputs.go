package streams

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/containerd/fifo"
)

const (
	// openTimeout is for an engine to open its pipe, or a logger to get ready.
	openTimeout = 30 * time.Second
	// A logger whose input has ended is asked to stop after loggerGrace, and made to after loggerTimeout.
	loggerGrace   = 200 * time.Millisecond
	loggerTimeout = 12 * time.Second
)

func (s *Streams) openOutputs(ctx context.Context, names Names, owner Owner) error {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	paths := [2]string{names.Stdout, names.Stderr}
	if names.IsTerminal {
		paths[1] = ""
	}
	if names.Stdout != "" && !filepath.IsAbs(names.Stdout) {
		uri, err := url.Parse(names.Stdout)
		if err != nil {
			return err
		}
		switch uri.Scheme {
		case "binary", "binary-v2":
			return s.startLogger(ctx, uri, owner)
		case "file":
			return s.openLogFile(uri.Path)
		default:
			return fmt.Errorf("unknown STDIO scheme %q", uri.Scheme)
		}
	}
	for i, path := range paths {
		var err error
		if path != "" {
			s.outputs[i], err = s.openOutput(ctx, path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Streams) openOutput(ctx context.Context, path string) (io.WriteCloser, error) {
	if isPipe, err := fifo.IsFifo(path); err != nil || !isPipe {
		return s.open(path, os.O_WRONLY|os.O_APPEND)
	}
	// This waits for the engine to open its end, which it could not do once we had closed ours.
	pipe, err := fifo.OpenFifo(ctx, path, syscall.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	s.owned.PushClose(pipe)
	// With a reader of our own, output waits while the engine restarts.
	_, err = s.open(path, os.O_RDONLY|syscall.O_NONBLOCK)
	return pipe, err
}

func (s *Streams) openLogFile(path string) error {
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	for i := 0; i < len(s.outputs) && err == nil; i++ {
		s.outputs[i], err = s.open(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE)
	}
	return err
}

// startLogger runs a program that reads the output from descriptors 3 and 4, and closes 5 when it is ready.
func (s *Streams) startLogger(ctx context.Context, uri *url.URL, owner Owner) error {
	logger := exec.Command(uri.Path)
	for flag, values := range uri.Query() {
		logger.Args = append(logger.Args, flag, values[0])
	}
	logger.Env = []string{"CONTAINER_ID=" + owner.ID, "CONTAINER_NAMESPACE=" + owner.Namespace}
	stdout, intoStdout, stdoutErr := s.pipe()
	stderr, intoStderr, stderrErr := s.pipe()
	ready, intoReady, readyErr := s.pipe()
	if err := errors.Join(stdoutErr, stderrErr, readyErr); err != nil {
		return err
	}
	s.outputs = [2]io.WriteCloser{intoStdout, intoStderr}
	logger.ExtraFiles = []*os.File{stdout, stderr, intoReady}
	if err := logger.Start(); err != nil {
		return fmt.Errorf("start the logger: %w", err)
	}
	s.owned.Push(func() {
		_ = errors.Join(intoStdout.Close(), intoStderr.Close())
		defer time.AfterFunc(loggerGrace, func() { _ = logger.Process.Signal(syscall.SIGTERM) }).Stop()
		defer time.AfterFunc(loggerTimeout, func() { _ = logger.Process.Kill() }).Stop()
		_ = logger.Wait()
	})
	deadline, _ := ctx.Deadline()
	err := errors.Join(stdout.Close(), stderr.Close(), intoReady.Close(), ready.SetReadDeadline(deadline))
	if err != nil {
		return err
	}
	// In the first version of the scheme, to close the descriptor is enough.
	// In the second, that is what a crash looks like.
	if _, err := ready.Read(make([]byte, 1)); err != nil && (!errors.Is(err, io.EOF) || uri.Scheme == "binary-v2") {
		return fmt.Errorf("the logger %s did not get ready: %w", uri.Path, err)
	}
	return nil
}
