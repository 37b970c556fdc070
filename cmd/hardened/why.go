package main

import (
	"errors"
	"fmt"
	"hardened/hooks"
	"hardened/hooks/record"
	"hardened/internal/layout"
	"hardened/internal/node/enginenames"
	"hardened/internal/node/peers"
	"hardened/internal/node/render"
	"io/fs"
	"os"
	"slices"

	"github.com/sirupsen/logrus"
	"github.com/urfave/cli/v2"
)

func jsonFlag() cli.Flag { return &cli.BoolFlag{Name: "json", Usage: "print JSON"} }

// suggestRoot explains the error of an operator who forgot sudo.
func suggestRoot(err error) error {
	if errors.Is(err, fs.ErrPermission) && os.Geteuid() != 0 {
		return fmt.Errorf("%w; run this as root", err)
	}
	return err
}

func whyCommand() *cli.Command {
	return &cli.Command{
		Name:      "why",
		Usage:     "say how a container ended, what it was denied, and what would permit it",
		ArgsUsage: "[CONTAINER]",
		Description: "CONTAINER is an id, a prefix of one, the name that its engine shows, namespace/pod or\n" +
			"namespace/pod/container. Without it, the container that was last created or ended is meant.\n" +
			"The name build means the last step of a build, or the one that made it fail.\n" +
			"With --fix, you can name several.",
		Flags: []cli.Flag{
			jsonFlag(),
			&cli.BoolFlag{Name: "changes", Usage: "also list each change that the floor made to the request"},
			&cli.BoolFlag{Name: "fix", Usage: "print all the fixes as one drop-in, to read and then save in conf.d"},
		},
		Action: func(c *cli.Context) error {
			if c.Bool("fix") {
				return printFixes(c)
			}
			return withArguments(0, 1, printReport)(c)
		},
	}
}

func printReport(c *cli.Context) error {
	reports, err := findReports(c.Args().Slice())
	switch {
	case err != nil:
		return err
	case c.Bool("json"):
		return printJSON(reports[0])
	}
	_, err = fmt.Print(render.Report(reports[0], c.Bool("changes")))
	return err
}

func printFixes(c *cli.Context) error {
	if c.Bool("json") {
		return errors.New("--json does not go with --fix; without --fix, the JSON has each fix")
	}
	reports, err := findReports(c.Args().Slice())
	if err == nil {
		_, err = fmt.Print(render.DropIn(reports, c.Bool("changes")))
	}
	return err
}

// printStepNotice says in a build's output what a step was denied, since its user may get to see nothing else.
func printStepNotice(id string, isOutputFiltered bool) {
	report, err := hooks.Why(id)
	if err != nil {
		logrus.Warnf("the step's report cannot be read: %v", err)
		return
	}
	// A denial quotes the container, and would not pass the filter.
	fmt.Fprint(os.Stderr, render.StepNotice(report, !isOutputFiltered))
}

// findReports returns one report for each name, or the latest container's if there is no name.
func findReports(names []string) (reports []record.Report, err error) {
	// An unset shell variable must not get the report on some other container.
	if slices.Contains(names, "") {
		return nil, errors.New("the container's name is empty; leave it out to mean the latest container")
	}
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range names {
		report, err := hooks.Why(name)
		if err != nil {
			return nil, suggestRoot(err)
		}
		peers.Complete(&report, enginenames.Known(layout.RecordsDir))
		reports = append(reports, report)
	}
	return reports, nil
}
