package main

import (
	"fmt"
	"hardened/internal/authoring/cases"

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
		Name: "test", Usage: "check that programs, commands, writes, connections and requests are allowed or denied as expected", ArgsUsage: "CASES...",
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
	var report testReport
	var lines []string
	for _, file := range c.Args().Slice() {
		all, err := cases.Read(file)
		if err != nil {
			return err
		}
		for _, result := range cases.Try(all, s.config, s.node) {
			if report.Results = append(report.Results, testResult{file, result}); !result.Passed {
				lines = append(lines, fmt.Sprintf("%s: %s", file, result))
			}
		}
	}
	report.Passed, report.Failed = len(report.Results)-len(lines), len(lines)
	return show(c, report, append(lines, fmt.Sprintf("%d passed, %d failed", report.Passed, report.Failed)), report.Failed == 0)
}
