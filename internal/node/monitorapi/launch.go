package monitorapi

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/internal/layout"
	"io"
	"math"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// LaunchedFlag tells the monitor that a runtime started it. It then leaves the runtime's cgroups,
// and closes descriptor ReadyFD once a monitor is listening, after writing to it why none is.
const (
	LaunchedFlag = "launched"
	ReadyFD      = 3
)

// EnsureRunning starts the monitor program unless a monitor is listening already.
func EnsureRunning(program string) error {
	if IsRunning() {
		return nil
	}
	if err := launch(program); err != nil {
		return fmt.Errorf("the monitor cannot start: %w", err)
	}
	return nil
}

func launch(program string) error {
	if _, err := os.Stat(program); err != nil {
		// Not the system's words: Docker would take them to be about the container's own program.
		return fmt.Errorf("%s is missing; it belongs beside the runtime", program)
	}
	if err := os.MkdirAll(layout.RecordsDir, 0o700); err != nil {
		return err
	}
	log, err := os.OpenFile(layout.MonitorLog, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	ready, monitorsEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ready.Close()

	// The monitor outlives us. If it held one of the engine's pipes, the engine would wait for ever.
	monitor := &exec.Cmd{
		Path: program, Args: []string{program, "--" + LaunchedFlag}, Dir: "/", Env: []string{},
		Stderr: log, ExtraFiles: []*os.File{monitorsEnd}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	err = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	if err == nil {
		err = monitor.Start()
	}
	err = errors.Join(err, monitorsEnd.Close(), ready.SetReadDeadline(time.Now().Add(4*Timeout)))
	if err != nil {
		return err
	}
	go func() { _ = monitor.Wait() }()
	failure, err := io.ReadAll(ready)
	if err != nil || IsRunning() {
		return err
	}
	return errors.New(cmp.Or(strings.TrimSpace(string(failure)), "see "+layout.MonitorLog))
}
