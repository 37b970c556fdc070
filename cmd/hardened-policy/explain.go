package main

import (
	"cmp"
	"hardened/internal/authoring/explain"
	"hardened/policy"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
)

func explainCommand() *cli.Command {
	return &cli.Command{
		Name: "explain", ArgsUsage: "[PROFILE|BUNDLE|MANIFEST]",
		Usage:  "show a resolved profile, or what would become of a bundle or of the pods in a manifest",
		Flags:  []cli.Flag{&cli.StringFlag{Name: "profile", Usage: "decide as the runtime hardened-`NAME` would"}},
		Action: explainSubject,
	}
}

func explainSubject(c *cli.Context) error {
	if c.NArg() > 1 {
		return usage(c)
	}
	s, err := loadWith(policy.LoadConfig, configPath(c))
	if err != nil {
		return err
	}
	subject := c.Args().First()
	_, isProfile := s.config.Profile(subject)
	_, err = os.Lstat(subject)
	if isProfile || err != nil && subject != "-" && !strings.ContainsAny(subject, "./") {
		description, err := explain.Profile(s.config, cmp.Or(subject, c.String("profile")))
		if err != nil {
			return err
		}
		return show(c, description, explain.ProfileLines(description), true)
	}

	outcomes, err := explain.Explainer{Config: s.config, Node: s.node, Pinned: c.String("profile")}.Explain(subject)
	if err != nil {
		return err
	}
	var lines []string
	isWell := true
	for _, outcome := range outcomes {
		lines = append(append(lines, ""), outcome.Lines()...)
		isWell = isWell && outcome.Refusal == nil
	}
	return show(c, map[string]any{"containers": outcomes}, lines[1:], isWell)
}
