package runtime

import (
	"errors"
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/node/monitorapi"
	"os"
	"path/filepath"

	"github.com/sirupsen/logrus"
)

// ensureMonitor starts the monitor that lies beside this program, unless one is running.
func ensureMonitor() error { return monitorapi.EnsureRunning(monitorProgram()) }

func monitorProgram() string { return besideUs(layout.MonitorProgram) }

func besideUs(name string) string {
	program, _ := os.Executable()
	return filepath.Join(filepath.Dir(program), name)
}

func (c *Container) request(operation monitorapi.Operation) monitorapi.Request {
	return monitorapi.Request{Operation: operation, Token: c.saved.Token, Container: c.saved.Container}
}

// requestAdmission has the monitor record a step before it is taken. It admits only a container that it watches.
func requestAdmission(request monitorapi.Request) (monitorapi.Response, error) {
	response, err := monitorapi.Call(request)
	if errors.Is(err, monitorapi.ErrNotRunning) {
		// A new monitor ends the containers of the old one, this one included.
		err = errors.Join(fmt.Errorf("%w: its monitor was lost", ErrNotRunning), ensureMonitor())
	}
	return response, err
}

func (c *Container) tellMonitor(operation monitorapi.Operation) error {
	if c.saved == nil {
		return nil
	}
	_, err := requestAdmission(c.request(operation))
	return err
}

// AwaitVerdict is for a container whose first process has ended. It returns once the monitor has recorded that,
// and has written any last message to the container's stderr.
func (c *Container) AwaitVerdict() error { return c.tellMonitor(monitorapi.AwaitEnd) }

// Dismissal says why a sandbox is ended that has done nothing wrong.
type Dismissal = monitorapi.Dismissal

// Dismiss has the monitor kill the container, so that its verdict gives the cause. The caller then deletes it.
func (c *Container) Dismiss(dismissal Dismissal) {
	if c.saved == nil {
		return
	}
	request := c.request(monitorapi.Kill)
	request.Reason = string(dismissal.Cause)
	request.Dismissal = &dismissal
	_, _ = monitorapi.Call(request) // it may have ended
}

// killForFailure has the monitor kill a container that a failure leaves unusable, so that its verdict names the cause.
func (c *Container) killForFailure(step string, cause error) {
	request := c.request(monitorapi.Kill)
	request.Reason = fmt.Sprintf("its %s failed: %v", step, cause)
	_, _ = monitorapi.Call(request) // it may have ended
}

// recordDeletion returns once the container's end is on record. A deletion goes ahead even if it cannot be recorded.
func (c *Container) recordDeletion() {
	if c.saved == nil {
		return
	}
	request := c.request(monitorapi.Delete)
	_, err := monitorapi.Call(request)
	if errors.Is(err, monitorapi.ErrNotRunning) {
		if err = ensureMonitor(); err == nil {
			_, err = monitorapi.Call(request)
		}
	}
	if err != nil {
		logrus.Warnf("the deletion is not on record: %v", err)
	}
}
