package main

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/sandbox/client"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
)

const leaving = "The exit code is the process's, or 125 if it could not be followed. Signals are passed on.\n" +
	"To leave it running, press Ctrl-P and Ctrl-Q under -it, and otherwise Ctrl-\\."

func inputFlag() cli.Flag {
	return &cli.BoolFlag{Name: "interactive", Aliases: []string{"i"}, Usage: "pass stdin on"}
}

func execCommand() *cli.Command {
	return asClient(2, many, onSandbox(execute), &cli.Command{
		Name: "exec", Usage: "run a command in a sandbox", ArgsUsage: "ID COMMAND [ARGUMENTS]", Description: leaving,
		Flags: []cli.Flag{
			inputFlag(),
			&cli.BoolFlag{Name: "tty", Aliases: []string{"t"}, Usage: "give it a terminal"},
			&cli.BoolFlag{Name: "detach", Aliases: []string{"d"}, Usage: "run it in the background, and print its pid"},
			userFlag(),
			&cli.StringFlag{Name: "workdir", Aliases: []string{"w"}, Usage: "run in `FOLDER`", DefaultText: "the home"},
			envFlag(),
			textFlag("timeout", "kill it after `TIME`", ""),
		},
	})
}

func attachCommand() *cli.Command {
	return asClient(2, 2, onSandbox(attach), &cli.Command{
		Name: "attach", Usage: "follow a process again, and type if it has a terminal", ArgsUsage: "ID PID",
		Description: leaving,
		Flags: []cli.Flag{
			inputFlag(),
			&cli.Int64Flag{Name: "offset", Usage: "leave out the first `BYTES` of its output, or with -1 all so far"},
		},
	})
}

func commandOf(c *cli.Context) (command client.Command, err error) {
	command = client.Command{
		Args: c.Args().Tail(), Env: envOf(c), User: c.String("user"), Dir: c.String("workdir"),
		HasStdin: c.Bool("interactive"),
	}
	if command.Args[0] == "--" {
		command.Args = command.Args[1:]
	} else if strings.HasPrefix(command.Args[0], "-") {
		return command, errors.New("put the flags before the id")
	}
	if c.Bool("tty") {
		if command.HasStdin && !c.Bool("detach") && !isTerminal(os.Stdin) {
			return command, errors.New("stdin is not a terminal; leave out -t")
		}
		command.Terminal = new(cmp.Or(terminalSize(), client.Size{Rows: 24, Columns: 80}))
		command.Env["TERM"] = cmp.Or(command.Env["TERM"], "xterm-256color")
	}
	command.TimeoutMS, err = timeoutOf(c)
	return command, err
}

func execute(r remote, box *client.Lasting) error {
	command, err := commandOf(r.Context)
	if err != nil {
		return err
	}
	if r.Bool("detach") {
		process, err := box.Background(r.ctx, command)
		if err != nil {
			return err
		}
		return printLine(fmt.Sprint(process.PID))
	}
	s := newSession(r.ctx, box)
	defer s.close()
	if s.attachment, err = box.Start(s.ctx, command); err != nil {
		return err
	}
	return s.follow(command.HasStdin)
}

func attach(r remote, box *client.Lasting) error {
	pid, err := pidOf(r.Args().Get(1))
	if err != nil {
		return err
	}
	s := newSession(r.ctx, box)
	defer s.close()
	if s.attachment, err = box.Attach(s.ctx, pid, r.Int64("offset")); err != nil {
		return err
	}
	if s.hasTerminal() {
		s.resize()
	}
	return s.follow(r.Bool("interactive") || s.hasTerminal() && isTerminal(os.Stdin))
}
