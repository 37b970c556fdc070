package main

import (
	"cmp"
	"fmt"
	"hardened/internal/authoring/lint"

	"github.com/urfave/cli/v2"
)

type checkReport struct {
	Valid    bool           `json:"valid"`
	Error    string         `json:"error,omitempty"`
	Warnings []lint.Warning `json:"warnings"`
}

func checkCommand() *cli.Command {
	return &cli.Command{
		Name: "check", ArgsUsage: "[CONFIG]",
		Usage:  "validate a config, and warn of rules that are wide or can never match",
		Flags:  []cli.Flag{&cli.BoolFlag{Name: "strict", Usage: "fail on a warning too"}},
		Action: check,
	}
}

func check(c *cli.Context) error {
	if c.NArg() > 1 || c.Args().Present() && configPath(c) != "" {
		return usage(c)
	}
	s, err := load(cmp.Or(c.Args().First(), configPath(c)))
	if err != nil && c.Bool("json") {
		return show(c, checkReport{Error: err.Error(), Warnings: []lint.Warning{}}, nil, false)
	}
	if err != nil {
		return err
	}
	report := checkReport{Valid: true, Warnings: lint.Config(s.config)}
	var lines []string
	for _, warning := range report.Warnings {
		lines = append(lines, warning.String())
	}
	subject := s.files[0].Name
	if s.files[0].Content == nil {
		subject += " (absent)"
	}
	if len(s.files) > 1 {
		subject += " and " + count(len(s.files)-1, "drop-in")
	}
	lines = append(lines, fmt.Sprintf("%s: valid, with %s", subject, count(len(report.Warnings), "warning")))
	return show(c, report, lines, len(report.Warnings) == 0 || !c.Bool("strict"))
}
