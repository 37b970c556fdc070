package main

import (
	"errors"
	"fmt"
	"hardened/hooks"
	"hardened/internal/atomicfile"
	"path/filepath"
	"time"

	"github.com/urfave/cli/v2"
)

func learnCommand() *cli.Command {
	return &cli.Command{
		Name: "learn", Usage: "print the least profile, or the allowlist, under which some containers could run again",
		ArgsUsage: "CONTAINER...",
		Description: "Each CONTAINER is named as for why. Runs under a profile with learn = true, such as that of\n" +
			"--runtime=hardened-learn, give a new profile. Other runs under network.unlisted = \"record\"\n" +
			"give a drop-in that allows what they reached, and denies the rest.",
		Flags: []cli.Flag{
			jsonFlag(),
			stringFlag("name", "call the profile, and the group of destinations, `NAME`"),
			stringFlag("profile", "in place of containers, learn the allowlist from all the runs under `PROFILE`"),
			stringFlag("since", "with --profile: leave out runs that ended before `TIME`, such as 24h or 2026-01-31"),
			stringFlag("baseline", "also save what each program did in `FILE`, and have the profile name it"),
		},
		Action: func(c *cli.Context) error {
			if c.IsSet("profile") {
				return learn(c)
			}
			return withArguments(1, unlimited, learn)(c)
		},
	}
}

func learn(c *cli.Context) error {
	options := hooks.LearnOptions{Name: c.String("name"), Containers: c.Args().Slice(), Profile: c.String("profile")}
	if options.Name == "" {
		return errors.New("say what to call the profile or the group: --name NAME")
	}
	config, err := runtimeOf(c).Config()
	if err == nil && c.IsSet("since") {
		options.Since, err = parseSince(c.String("since"), time.Now())
	}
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
