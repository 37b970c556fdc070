package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/urfave/cli/v2"
)

// siblingCommand hands a command on to the program hardened-NAME,
// which links what the runtime should not pay for at each start.
func siblingCommand(name, usage string) *cli.Command {
	return &cli.Command{
		Name: name, Usage: usage, SkipFlagParsing: true,
		Action: func(c *cli.Context) error { return handOn(c, name) },
		// The parser has taken this flag off the arguments. A completion has nowhere to show an error.
		BashComplete: func(c *cli.Context) { _ = handOn(c, name, "--generate-bash-completion") },
	}
}

// handOn returns only if it fails.
func handOn(c *cli.Context, name string, last ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	args := []string{filepath.Join(filepath.Dir(self), c.App.Name+"-"+name)}
	if c.IsSet("config") {
		args = append(args, "--config", c.String("config"))
	}
	err = syscall.Exec(args[0], slices.Concat(args, c.Args().Slice(), last), os.Environ())
	return fmt.Errorf("%s %s needs the program %s: %w", c.App.Name, name, args[0], err)
}
