package main

import (
	"fmt"
	"hardened/internal/install"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

func installCommand() *cli.Command {
	return engineCommand("install", "register the runtime with an engine, and write a starter config if there is none", install.Install)
}

func uninstallCommand() *cli.Command {
	return engineCommand("uninstall", "undo install; records and a changed config are kept", install.Uninstall)
}

func engineCommand(name, usage string, act func(install.Options) (install.Outcome, error)) *cli.Command {
	return &cli.Command{
		Name: name, Usage: usage, ArgsUsage: strings.Join(install.Engines(), "|"),
		Flags: []cli.Flag{
			jsonFlag(),
			&cli.BoolFlag{Name: "dry-run", Usage: "print what would be written, and change nothing"},
			&cli.StringFlag{Name: "engine-config", Usage: "the engine's config is `FILE`, and not in its usual place"},
		},
		Action: withArguments(0, 1, func(c *cli.Context) error {
			options, err := installOptions(c, name == "install")
			if err != nil {
				return suggestRoot(err)
			}
			outcome, err := act(options)
			switch {
			case err != nil:
				return suggestRoot(err)
			case c.Bool("json"):
				return printJSON(outcome)
			}
			printOutcome(outcome)
			return nil
		}),
	}
}

func installOptions(c *cli.Context, installing bool) (install.Options, error) {
	options := install.Options{Engine: c.Args().First(), EngineConfig: c.String("engine-config"), DryRun: c.Bool("dry-run")}
	if engines := install.Engines(); (installing || options.Engine != "") && !slices.Contains(engines, options.Engine) {
		return options, fmt.Errorf("name an engine: %s", strings.Join(engines, " or "))
	}
	var err error
	if options.Program, err = os.Executable(); err != nil {
		return options, err
	}
	if c.IsSet("config") {
		if options.Config, err = filepath.Abs(c.String("config")); err != nil {
			return options, err
		}
	}
	if !installing {
		return options, nil // a broken config must not stand in the way
	}
	config, err := runtimeOf(c).Config()
	if err != nil {
		return options, err
	}
	options.Profiles = config.Selectable()
	return options, nil
}

func printOutcome(outcome install.Outcome) {
	for _, edit := range outcome.Edits {
		switch {
		case outcome.DryRun && edit.Remove:
			fmt.Println("Would remove", edit.Path)
		case outcome.DryRun:
			fmt.Printf("Would write %s:\n%s\n", edit.Path, edit.Content)
		case edit.Remove:
			fmt.Println("Removed", edit.Path)
		default:
			fmt.Println("Wrote", edit.Path)
		}
	}
	if len(outcome.Edits) == 0 {
		fmt.Println("Nothing to change.")
	}
	for _, step := range outcome.Next {
		fmt.Println(step)
	}
}
