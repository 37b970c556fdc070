package main

import (
	"fmt"
	"hardened/internal/ops/cmdline"
	"hardened/runtime"
	"os"
	"strconv"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"
)

func processFlags() []cli.Flag {
	return []cli.Flag{
		stringFlag("console-socket", "send the process's terminal to the Unix socket at `PATH`"),
		stringFlag("pidfd-socket", "send a pidfd of the process to the Unix socket at `PATH`"),
		stringFlag("pid-file", "write the process's id to `FILE`"),
		&cli.IntFlag{Name: "preserve-fds", Usage: "pass on `N` more descriptors, after stdio and $LISTEN_FDS"},
	}
}

func createFlags() []cli.Flag {
	return append(processFlags(), bundleFlag(),
		boolFlag("no-pivot", "always refused: a process can leave a chroot"),
		boolFlag("no-new-keyring", "make no session keyring for the container"),
	)
}

func bundleFlag() cli.Flag {
	return &cli.StringFlag{Name: "bundle", Aliases: []string{"b"}, Value: ".", Usage: "the bundle is in `DIR`"}
}

func detachFlag() cli.Flag {
	return boolFlag("detach", "return once the process runs", "d")
}

func createCommand() *cli.Command {
	return &cli.Command{
		Name: "create", Usage: "create a container, and leave it waiting for start", ArgsUsage: idUsage,
		Flags: createFlags(),
		Action: withArguments(1, 1, func(c *cli.Context) error {
			options, err := createOptions(c)
			if err == nil {
				_, err = runtimeOf(c).Create(c.Args().First(), options)
			}
			if err != nil {
				return fmt.Errorf("hardened create failed: %w", err)
			}
			return nil
		}),
	}
}

func runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", Usage: "create and start a container", ArgsUsage: idUsage,
		Flags: append(createFlags(), detachFlag(),
			boolFlag("keep", "do not delete the container when it has ended"),
			boolFlag("no-subreaper", "do not adopt the container's orphans"),
		),
		Action: withArguments(1, 1, func(c *cli.Context) error {
			code := 0
			options, err := createOptions(c)
			if err == nil {
				options.Keep = c.Bool("keep")
				options.Subreaper = !c.Bool("no-subreaper")
				options.AfterStep = func(isOutputFiltered bool) { printStepNotice(c.Args().First(), isOutputFiltered) }
				code, err = runtimeOf(c).Run(c.Args().First(), options)
			}
			if err != nil {
				return fmt.Errorf("hardened run failed: %w", err)
			}
			return &cmdline.Exit{Code: code}
		}),
	}
}

func createOptions(c *cli.Context) (runtime.CreateOptions, error) {
	options := runtime.CreateOptions{
		Bundle: c.String("bundle"), NoPivot: c.Bool("no-pivot"), NoNewKeyring: c.Bool("no-new-keyring"),
	}
	activated := 0 // the sockets that systemd has opened for the workload
	if os.Getenv("LISTEN_PID") == strconv.Itoa(os.Getpid()) {
		activated, _ = strconv.Atoi(os.Getenv("LISTEN_FDS"))
	}
	if activated > 0 {
		options.Env = []string{"LISTEN_FDS=" + strconv.Itoa(activated), "LISTEN_PID=1"}
	}
	var err error
	options.ProcessOptions, err = processOptions(c, max(activated, 0))
	return options, err
}

// processOptions reads processFlags. So many descriptors are passed on before the preserved ones.
func processOptions(c *cli.Context, activated int) (runtime.ProcessOptions, error) {
	options := runtime.ProcessOptions{
		Detach: c.Bool("detach"), PidFile: c.String("pid-file"),
		ConsoleSocket: c.String("console-socket"), PidfdSocket: c.String("pidfd-socket"),
	}
	for i := range activated + c.Int("preserve-fds") {
		// What we inherited has survived an exec. Anything else with that number is our own, such as the log.
		if flags, err := unix.FcntlInt(uintptr(3+i), unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 {
			return options, fmt.Errorf("cannot preserve descriptor %d: the runtime was not given one", 3+i)
		}
		options.ExtraFiles = append(options.ExtraFiles, os.NewFile(uintptr(3+i), "preserved descriptor"))
	}
	return options, nil
}
