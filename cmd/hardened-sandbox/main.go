// Command hardened-sandbox runs code with no engine. `hardened sandbox` hands on to it.
//
// Each sandbox's init is this program again, so Go is kept from reading the mount table to find its cgroup.
//
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0
package main

import (
	"context"
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/ops/cmdline"
	"hardened/runtime"
	"hardened/sandbox"
	"hardened/sandbox/server"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"
)

func init() {
	runtime.Init()
	server.Init()
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	app := newApp()
	err := app.RunContext(ctx, hoistFlags(app, os.Args))
	stop()
	exit := cmdline.ExitOf(err, 1)
	if exit.Cause != nil {
		fmt.Fprintln(os.Stderr, cmdline.Message(exit.Cause))
	}
	os.Exit(exit.Code)
}

// hoistFlags accepts flags anywhere. What follows the first argument of run or exec is another program's.
func hoistFlags(app *cli.App, args []string) []string {
	if args[len(args)-1] == "--generate-bash-completion" { // which counts only as the last word
		return args
	}
	return cmdline.HoistFlags(app, args, "run", "exec")
}

func newApp() *cli.App {
	return cmdline.WithDefaults(&cli.App{
		Name: "hardened sandbox", HelpName: "hardened sandbox",
		Usage:    "run code with no engine, by command, API or browser",
		Flags:    []cli.Flag{textFlag("config", "read profiles and languages from `FILE`", layout.ConfigFile)},
		Commands: append([]*cli.Command{runCommand(), serveCommand()}, lastingCommands()...),
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return fmt.Errorf("unknown command %q; try: %s --help", c.Args().First(), c.App.Name)
			}
			return cli.ShowAppHelp(c)
		},
	})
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
