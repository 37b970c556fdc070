package main

import (
	"errors"
	"hardened/sandbox/client"
	"net"
	"net/http"
	"time"
)

const (
	// restartTime is how long a session waits for a service that has gone.
	restartTime   = 30 * time.Second
	retryInterval = 200 * time.Millisecond
)

// copyOutput goes on until the exit. If the service goes away, it attaches again where it was.
func (s *session) copyOutput(stdout, stderr *ownOutput) (client.Exit, error) {
	for current := s.attachment; ; {
		exit, err := current.Wait(stdout, stderr)
		s.attachment.Lost = current.Lost
		if err == nil || stdout.hasFailed || stderr.hasFailed || !isAway(err) {
			return exit, err
		}
		time.Sleep(retryInterval)
		offset := current.Offset
		err = s.retry(isAway, func() (err error) {
			current, err = s.box.Attach(s.ctx, s.attachment.PID, offset)
			return err
		})
		if err != nil {
			return exit, err
		}
		if !current.Started.Equal(s.attachment.Started) {
			return exit, errors.Join(errors.New("the process has ended, and another has its pid"), current.Close())
		}
		current.Lost = s.attachment.Lost
	}
}

// retry repeats a call while its error may pass, for as long as a restart of the service may take.
func (s *session) retry(mayPass func(error) bool, call func() error) error {
	for start := time.Now(); ; time.Sleep(retryInterval) {
		if err := call(); err == nil || !mayPass(err) || s.ctx.Err() != nil || time.Since(start) > restartTime {
			return err
		}
	}
}

// isAway reports whether the service has not answered, or is stopping. A proxy says so with 502.
func isAway(err error) bool {
	refusal, hasAnswered := errors.AsType[*client.Error](err)
	return !hasAnswered || refusal.Status == http.StatusServiceUnavailable || refusal.Status == http.StatusBadGateway
}

// isUnsent reports whether a request cannot have arrived, so that to repeat it types nothing twice.
func isUnsent(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}
