// Package privatehost reruns a program in a throwaway host: its own namespaces, cgroups,
// configuration and state, and no way to the network. All of it is gone when the program ends.
package privatehost

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
)

// stageVariable is unset outside, "init" in the host's first process, and "inside" in the program.
// On a machine that is itself disposable, set it to "inside" to run with no private host.
const stageVariable = "HARDENED_PRIVATE_HOST"

// Enter returns only in the copy of the program that runs inside. Call it first thing in main.
func Enter() {
	var (
		code int
		err  error
	)
	switch os.Getenv(stageVariable) {
	case "inside":
		return
	case "init":
		code, err = runInit()
	default:
		code, err = runHost()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "private host:", err)
		code = 125
	}
	os.Exit(code)
}

// IsOutside reports whether this is the program as it was first started.
func IsOutside() bool { return os.Getenv(stageVariable) == "" }

const (
	stateVariable   = stageVariable + "_STATE"
	cgroupsVariable = stageVariable + "_CGROUPS"
)

func rerun(stage string, env ...string) (*exec.Cmd, error) {
	program, err := os.Executable()
	cmd := exec.Command(program, os.Args[1:]...)
	cmd.Env = append(append(os.Environ(), stageVariable+"="+stage), env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd, err
}

func runHost() (_ int, err error) {
	if os.Geteuid() != 0 {
		return 0, errors.New("this needs root; run it with sudo")
	}
	state, err := os.MkdirTemp("/var/tmp", "hardened-host-")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(state)) }()
	cgroups, err := makeCgroups(state[strings.LastIndexByte(state, '/')+1:])
	defer func() { err = errors.Join(err, removeCgroups(cgroups)) }()
	if err != nil {
		return 0, err
	}

	host, err := rerun("init", stateVariable+"="+state, cgroupsVariable+"="+strings.Join(cgroups, "\n"))
	if err != nil {
		return 0, err
	}
	host.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		Pdeathsig:  syscall.SIGKILL,
	}
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	runtime.LockOSThread() // the death signal follows the thread that forked
	if err := host.Start(); err != nil {
		return 0, err
	}
	go func() {
		<-interrupts
		_ = host.Process.Kill()
		thaw(cgroups...)
	}()
	_ = host.Wait()
	return host.ProcessState.ExitCode(), nil
}

// runInit furnishes the host, runs the program and reaps orphans. When it returns, the kernel kills all that is left.
func runInit() (int, error) {
	runtime.LockOSThread() // only this thread gets the cgroup namespace
	if err := furnish(os.Getenv(stateVariable), strings.Split(os.Getenv(cgroupsVariable), "\n")); err != nil {
		return 0, err
	}
	defer thaw(cgroupRoot)
	program, err := rerun("inside")
	if err == nil {
		err = program.Start()
	}
	for err == nil || errors.Is(err, syscall.EINTR) {
		var (
			status syscall.WaitStatus
			pid    int
		)
		if pid, err = syscall.Wait4(-1, &status, 0, nil); pid == program.Process.Pid {
			if status.Signaled() {
				return 128 + int(status.Signal()), nil
			}
			return status.ExitStatus(), reportedRace()
		}
	}
	return 0, err
}
