package main

import (
	"cmp"
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/node/configfiles"
	"hardened/internal/node/rootfile"
	"hardened/policy"
	"hardened/runtime"

	"github.com/urfave/cli/v2"
)

func newApp() *cli.App {
	commands := []*cli.Command{checkCommand(), explainCommand(), testCommand(), compileCommand()}
	for _, command := range commands {
		command.Flags = append(command.Flags, configFlag(), &cli.BoolFlag{Name: "json", Usage: "print JSON"})
		command.HideHelpCommand = true
		command.OnUsageError = usageError
	}
	return &cli.App{
		Name: "hardened policy", HelpName: "hardened policy", Usage: "check, explain, test or compile a policy",
		Flags: []cli.Flag{configFlag()}, Commands: commands,
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return fmt.Errorf("unknown command %q; there are check, explain, test and compile", c.Args().First())
			}
			return cli.ShowAppHelp(c)
		},
		OnUsageError:         usageError,
		ExitErrHandler:       func(*cli.Context, error) {}, // only main exits
		EnableBashCompletion: true,
	}
}

func configFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "config", Usage: "read profiles from `FILE`, and from conf.d beside it", DefaultText: layout.ConfigFile,
	}
}

func usageError(c *cli.Context, err error, _ bool) error {
	return fmt.Errorf("%w; see %s --help", err, c.Command.HelpName)
}

func usage(c *cli.Context) error {
	return fmt.Errorf("usage: %s [options] %s", c.Command.HelpName, c.Command.ArgsUsage)
}

// configPath is empty for the node's own config. The flag may come before the command or after it.
func configPath(c *cli.Context) (path string) {
	for _, level := range c.Lineage() {
		path = cmp.Or(path, level.String("config"))
	}
	return path
}

// loaded is a config, as this machine would take it.
type loaded struct {
	files  []policy.File
	node   policy.Node
	config *policy.Config
}

// load fails on any mistake.
func load(path string) (loaded, error) { return loadWith(policy.ParseConfigFiles, path) }

// loadWith holds the node's own config to the runtime's checks. A file that is named may be anyone's, as in a checkout.
func loadWith(parse func([]policy.File, policy.Node) (*policy.Config, error), path string) (s loaded, err error) {
	if path == "" {
		s.files, err = rootfile.ReadConfig(layout.ConfigFile, true)
	} else {
		s.files, err = configfiles.Read(path, false, func(string) error { return nil })
	}
	if err != nil {
		return s, err
	}
	if s.node, err = runtime.Node(); err != nil {
		return s, err
	}
	s.config, err = parse(s.files, s.node)
	return s, err
}
