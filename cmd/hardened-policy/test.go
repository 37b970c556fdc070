package main

import (
	"fmt"
	"hardened/internal/authoring/cases"
	"hardened/policy"

	"github.com/urfave/cli/v2"
)

type testReport struct {
	Passed  int          `json:"passed"`
	Failed  int          `json:"failed"`
	Results []testResult `json:"results"`
}

type testResult struct {
	File string `json:"file"`
	cases.Result
}

func testCommand() *cli.Command {
	return &cli.Command{
		Name: "test", ArgsUsage: "CASES...",
		Usage: "check that programs, commands, writes, connections and requests are allowed or denied as expected",
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "for", Usage: "also apply the exceptions for `SELECTOR`, such as image:nginx"},
		},
		Action: test,
	}
}

func test(c *cli.Context) error {
	if !c.Args().Present() {
		return usage(c)
	}
	s, err := load(configPath(c))
	if err != nil {
		return err
	}
	caller, err := policy.ParseCaller(c.StringSlice("for")...)
	if err != nil {
		return fmt.Errorf("--for: %w", err)
	}
	var report testReport
	var lines []string
	for _, file := range c.Args().Slice() {
		all, err := cases.Read(file)
		if err != nil {
			return err
		}
		for _, result := range cases.Try(all, s.config, caller, s.node) {
			report.Results = append(report.Results, testResult{file, result})
			if !result.Passed {
				lines = append(lines, fmt.Sprintf("%s: %s", file, result))
			}
		}
	}
	report.Failed = len(lines)
	report.Passed = len(report.Results) - report.Failed
	lines = append(lines, fmt.Sprintf("%d passed, %d failed", report.Passed, report.Failed))
	return show(c, report, lines, report.Failed == 0)
}
