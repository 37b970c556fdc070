package main

import (
	"errors"
	"fmt"
	"hardened/runtime"
	"strconv"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"
)

func simpleCommand(name, usage string, act func(*runtime.Container) error) *cli.Command {
	return &cli.Command{
		Name: name, Usage: usage, ArgsUsage: idUsage,
		Action: withContainer(1, func(_ *cli.Context, container *runtime.Container) error { return act(container) }),
	}
}

func killCommand() *cli.Command {
	return &cli.Command{
		Name: "kill", Usage: "send a signal, by default SIGTERM, to a container's first process",
		ArgsUsage: idUsage + " [SIGNAL]",
		Flags:     []cli.Flag{boolFlag("all", "succeed even if the container is not running", "a")},
		Action: withContainer(2, func(c *cli.Context, container *runtime.Container) error {
			signal, err := parseSignal(c.Args().Get(1))
			if err != nil {
				return err
			}
			if err = container.Signal(signal); errors.Is(err, runtime.ErrNotRunning) && c.Bool("all") {
				return nil
			}
			return err
		}),
	}
}

func parseSignal(text string) (syscall.Signal, error) {
	if text == "" {
		return unix.SIGTERM, nil
	}
	if number, err := strconv.Atoi(text); err == nil {
		return syscall.Signal(number), nil
	}
	if signal := unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(text), "SIG")); signal != 0 {
		return signal, nil
	}
	return 0, fmt.Errorf("unknown signal %q", text)
}

func deleteCommand() *cli.Command {
	return &cli.Command{
		Name: "delete", Usage: "remove a container that has stopped", ArgsUsage: idUsage,
		Flags: []cli.Flag{boolFlag("force", "kill it if it is running, and succeed if it is gone", "f")},
		Action: withArguments(1, 1, func(c *cli.Context) error {
			return runtimeOf(c).Delete(c.Args().First(), c.Bool("force"))
		}),
	}
}
