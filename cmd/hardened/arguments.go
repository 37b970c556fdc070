package main

import (
	"fmt"
	"hardened/internal/ops/cmdline"
	"hardened/runtime"
	"strings"

	"github.com/urfave/cli/v2"
)

const (
	idUsage   = "ID"
	unlimited = -1
)

// withArguments checks the number of a command's arguments before it acts.
func withArguments(least, most int, action cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		if c.NArg() < least || most != unlimited && c.NArg() > most {
			return fmt.Errorf("usage: %s", strings.TrimSpace(c.Command.HelpName+" [options] "+c.Command.ArgsUsage))
		}
		return action(c)
	}
}

// withContainer loads the container that the first of at most so many arguments names.
func withContainer(most int, action func(*cli.Context, *runtime.Container) error) cli.ActionFunc {
	return withArguments(1, most, func(c *cli.Context) error {
		container, err := runtimeOf(c).Load(c.Args().First())
		if err != nil {
			return err
		}
		return action(c, container)
	})
}

// foreignArguments are those after the id, which are for another program.
func foreignArguments(c *cli.Context) []string {
	args := c.Args().Tail()
	if len(args) > 0 && args[0] == "--" {
		return args[1:]
	}
	return args
}

// hoistFlags accepts flags anywhere, as runc does. What follows the id of exec or ps is another program's.
func hoistFlags(app *cli.App, args []string) []string {
	return cmdline.HoistFlags(app, args, "exec", "ps")
}
