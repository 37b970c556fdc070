package main

import (
	"errors"
	"fmt"
	"hardened/hooks"
	"hardened/internal/atomicfile"
	"path/filepath"

	"github.com/urfave/cli/v2"
)

func learnCommand() *cli.Command {
	return &cli.Command{
		Name: "learn", Usage: "print the least profile under which some containers could run again",
		ArgsUsage: "CONTAINER...",
		Description: "Each CONTAINER is named as for why, and ran under a profile with learn = true, " +
			"such as that of --runtime=hardened-learn.",
		Flags: []cli.Flag{
			jsonFlag(),
			stringFlag("name", "call the profile `NAME`"),
			stringFlag("baseline", "also save what each program did in `FILE`, and have the profile name it"),
		},
		Action: withArguments(1, unlimited, learn),
	}
}

func learn(c *cli.Context) error {
	options := hooks.LearnOptions{Name: c.String("name"), Containers: c.Args().Slice()}
	if options.Name == "" {
		return errors.New("say what to call the profile: --name NAME")
	}
	config, err := runtimeOf(c).Config()
	if err == nil && c.IsSet("baseline") {
		options.Baseline, err = filepath.Abs(c.String("baseline"))
	}
	if err != nil {
		return suggestRoot(err)
	}
	learned, err := hooks.Learn(config, options)
	if err == nil && options.Baseline != "" {
		err = atomicfile.Write(options.Baseline, learned.Baseline, 0o644)
	}
	switch {
	case err != nil:
		return suggestRoot(err)
	case c.Bool("json"):
		return printJSON(learned)
	}
	_, err = fmt.Print(learned.Profile)
	return err
}
