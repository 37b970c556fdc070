// Command hardened-sandbox runs code with no engine. `hardened sandbox` hands on to it.
//
// Each sandbox's init is this program again, so Go is kept from reading the mount table to find its cgroup.
//
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0
package main

import (
	"context"
	"errors"
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/plaintext"
	"hardened/runtime"
	"hardened/sandbox"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"
)

func init() { runtime.Init() }

// exit is an error that chooses the exit code. Without a cause it has nothing to print.
type exit struct {
	code  int
	cause error
}

func (e *exit) Error() string { return fmt.Sprint(e.cause) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	err := newApp().RunContext(ctx, os.Args)
	stop()
	code := 1
	if chosen, ok := errors.AsType[*exit](err); ok {
		code = chosen.code
		err = chosen.cause
	} else if err == nil {
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, plaintext.Line(strings.ReplaceAll(err.Error(), "\n", "; ")))
	}
	os.Exit(code)
}

func newApp() *cli.App {
	commands := []*cli.Command{runCommand(), serveCommand()}
	for _, command := range commands {
		command.HideHelpCommand = true
		command.OnUsageError = usageError
	}
	return &cli.App{
		Name: "hardened sandbox", HelpName: "hardened sandbox",
		Usage:    "run code with no engine, by command, API or browser",
		Flags:    []cli.Flag{textFlag("config", "read profiles and languages from `FILE`", layout.ConfigFile)},
		Commands: commands,
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return fmt.Errorf("unknown command %q; try: %s --help", c.Args().First(), c.App.Name)
			}
			return cli.ShowAppHelp(c)
		},
		OnUsageError:              usageError,
		ExitErrHandler:            func(*cli.Context, error) {}, // only main exits
		DisableSliceFlagSeparator: true,
		EnableBashCompletion:      true,
	}
}

func usageError(c *cli.Context, err error, _ bool) error {
	return fmt.Errorf("%w; see %s --help", err, c.Command.HelpName)
}

// textFlag takes what the help should show as the default, if anything.
func textFlag(name, usage, byDefault string) cli.Flag {
	return &cli.StringFlag{Name: name, Usage: usage, DefaultText: byDefault}
}

func imageFlag() cli.Flag {
	return textFlag("image", "use `IMAGE`, an OCI or Docker archive or a name in containerd", "the machine's toolchain")
}

// optionsOf is for a command that has imageFlag.
func optionsOf(c *cli.Context) sandbox.Options {
	return sandbox.Options{ConfigFile: c.String("config"), Image: c.String("image")}
}
