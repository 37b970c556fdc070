package guest

import (
	"errors"
	"fmt"
	"hardened/internal/isolation"
	"hardened/runtime/internal/sealed"
	"hardened/runtime/internal/stdio"
	"net"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// supervisor is the first process of the container's pid namespace, so all of the guest kernel ends when it does.
// Its main thread stays in the container's namespaces, where engines and the monitor look for them.
// A helper thread, which the kernel may move to others, does all that concerns the kernel.
type supervisor struct {
	kernel Kernel
	// tasks are run by the helper thread.
	tasks chan func()
}

// runSupervisor never returns.
func runSupervisor(kernel Kernel) {
	s := &supervisor{kernel: kernel, tasks: make(chan func())}
	signals := collectSignals()
	childEnded := make(chan os.Signal, 1)
	signal.Notify(childEnded, unix.SIGCHLD)
	go func() {
		runtime.LockOSThread()
		if err := s.boot(); err != nil {
			Exit(Failed, fmt.Errorf("%s did not start: %w", isolation.Of(kernel.Name()).Kernel, err))
		}
		for {
			select {
			case task := <-s.tasks:
				task()
			case received := <-signals:
				kernel.Signal(received.(syscall.Signal))
			}
		}
	}()
	for range childEnded {
		s.reapOrphans()
	}
}

func (s *supervisor) boot() error {
	var job Job
	if err := readJob(jobFD, &job); err != nil {
		return err
	}
	if err := s.kernel.Create(&job); err != nil {
		return err
	}
	if err := errors.Join(releaseStdio(), dropPrivileges()); err != nil {
		return err
	}
	if err := s.kernel.Start(); err != nil {
		return err
	}
	listener, err := net.FileListener(os.NewFile(socketFD, socketName))
	if err == nil {
		go s.acceptExecs(listener)
	}
	return err
}

// onHelperThread runs a task there, and waits for it.
func (s *supervisor) onHelperThread(task func()) {
	done := make(chan struct{})
	s.tasks <- func() {
		defer close(done)
		task()
	}
	<-done
}

// reapOrphans is for the main thread, which adopts them. The helper thread's children have their own waiters.
func (s *supervisor) reapOrphans() {
	for {
		var status unix.WaitStatus
		pid, _ := unix.Wait4(-1, &status, unix.WNOHANG|unix.WNOTHREAD|unix.WALL, nil)
		if pid <= 0 {
			return
		}
		go s.onHelperThread(func() { s.kernel.Reaped(pid, status) })
	}
}

func collectSignals() chan os.Signal {
	signals := make(chan os.Signal, 64)
	stdio.NotifyExcept(signals, unix.SIGCHLD, unix.SIGURG, unix.SIGPIPE) // these are about us
	return signals
}

func readJob(fd int, job any) error {
	file := os.NewFile(uintptr(fd), "job")
	defer file.Close()
	return sealed.Read(file, job)
}

// releaseStdio lets the other ends see when the workload closes its own.
func releaseStdio() error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	return errors.Join(unix.Dup3(int(null.Fd()), unix.Stdin, 0), unix.Dup3(int(null.Fd()), unix.Stdout, 0))
}
