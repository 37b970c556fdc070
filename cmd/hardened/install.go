package main

import (
	"errors"
	"fmt"
	"hardened/internal/ops/install"
	"hardened/internal/plaintext"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

func installCommand() *cli.Command {
	command := engineCommand("install", strings.Join(install.Targets(), "|"), install.Install,
		"register the runtime with "+engineNames()+", or for builds with buildkit, "+
			"and write a starter config if there is none")
	command.Flags = append(command.Flags, &cli.BoolFlag{
		Name: "shim", Usage: "register the containerd shim, or with =false the plain runtime",
		DefaultText: "as before, or else the shim if the engine takes it",
	}, &cli.StringFlag{
		Name: "engine-version", Usage: "containerd is of this `VERSION`", DefaultText: "what it says itself",
	}, &cli.StringFlag{
		Name: "builds", Usage: "run the steps of docker's or buildkit's builds under `PROFILE`",
		DefaultText: "as before",
	})
	return command
}

func uninstallCommand() *cli.Command {
	command := engineCommand("uninstall", "["+strings.Join(install.Engines(), "|")+"] or buildkit", install.Uninstall,
		"undo install for an engine, or for all if none is named; records and a changed config are kept")
	command.Flags = append(command.Flags, boolFlag("builds", "undo only what install --builds did"))
	return command
}

func engineNames() string {
	names := install.Engines()
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}

func engineCommand(
	name, arguments string, act func(install.Options) (install.Outcome, error), usage string,
) *cli.Command {
	return &cli.Command{
		Name: name, Usage: usage, ArgsUsage: arguments,
		Flags: []cli.Flag{
			jsonFlag(),
			boolFlag("dry-run", "print what would be written, and change nothing"),
			stringFlag("engine-config", "the engine's config is `FILE`, and not in its usual place"),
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
	options := install.Options{
		Engine: c.Args().First(), EngineConfig: c.String("engine-config"), DryRun: c.Bool("dry-run"),
	}
	if (installing || c.Args().Present()) && !slices.Contains(install.Targets(), options.Engine) {
		const format = "name an engine, %s, as in: %s docker; for buildkitd, name buildkit"
		return options, fmt.Errorf(format, engineNames(), c.Command.HelpName)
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
		options.OnlyBuilds = c.Bool("builds")
		return options, nil // a broken config must not stand in the way
	}
	options.EngineVersion = c.String("engine-version")
	if c.IsSet("shim") {
		options.Shim = new(c.Bool("shim"))
	}
	config, err := runtimeOf(c).Config()
	if err != nil {
		return options, err
	}
	options.Policy = config
	options.Mistakes = config.Mistakes()
	options.Profiles = config.Selectable()
	if options.Config == "" {
		options.Profiles, err = install.WithStarterProfiles(options.Profiles)
	}
	if err == nil && c.IsSet("builds") {
		options.Builds, err = buildsProfile(options, c.String("builds"))
	}
	return options, err
}

// buildsProfile refuses now what each step would be refused for.
func buildsProfile(options install.Options, name string) (string, error) {
	if name == "" {
		return "", errors.New("--builds needs a profile; to undo it, run: hardened uninstall --builds")
	}
	profile, err := install.StepProfile(options.Policy, name)
	if slices.Contains(options.Profiles, name) && !slices.Contains(options.Policy.Selectable(), name) {
		// The starter config, which is about to be written, makes it selectable.
		if profile, err = options.Policy.Usable(name); err == nil {
			err = profile.CheckBuildStep()
		}
	}
	if err != nil {
		return "", err
	}
	return profile.Name, nil
}

func printOutcome(outcome install.Outcome) {
	for _, edit := range outcome.Edits {
		switch {
		case outcome.DryRun && edit.Remove:
			fmt.Println("Would remove", edit.Path)
		case outcome.DryRun && edit.Link != "":
			fmt.Println("Would link", edit.Path, "to", edit.Link)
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
	for _, mistake := range outcome.Mistakes {
		fmt.Printf("Until this is mended, %s\n", plaintext.Line(mistake.Effect()+": "+mistake.Problem))
	}
	for _, warning := range outcome.Warnings {
		fmt.Printf("Warning: %s\n  %s\n", warning.Problem, warning.Remedy)
	}
	for _, step := range slices.Concat(outcome.Notes, outcome.Next) {
		fmt.Println(step)
	}
}
