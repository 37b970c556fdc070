package main

import (
	"errors"
	"fmt"
	"hardened/internal/ops/doctor"
	"hardened/internal/plaintext"

	"github.com/urfave/cli/v2"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name: "doctor", Usage: "check the kernel, the config and the engines, and run a container to prove each layer",
		Flags: []cli.Flag{jsonFlag()},
		Action: withArguments(0, 0, func(c *cli.Context) error {
			checks, err := doctor.Examine(runtimeOf(c))
			if err != nil {
				return err
			}
			if c.Bool("json") {
				err = printJSON(map[string]any{"healthy": doctor.Healthy(checks), "checks": checks})
			} else {
				printChecks(checks)
			}
			return errors.Join(err, doctor.Verdict(checks))
		}),
	}
}

func printChecks(checks []doctor.Check) {
	for _, check := range checks {
		fmt.Printf("%-8s %-17s %s\n", check.Status, check.Name, plaintext.Line(check.Detail))
		if check.Remedy != "" {
			fmt.Printf("%-26s %s\n", "", check.Remedy)
		}
	}
}

func doctorProbeCommand() *cli.Command {
	return &cli.Command{
		Name: doctor.ProbeCommand, Hidden: true,
		Action: withArguments(1, 1, func(c *cli.Context) error { return doctor.Probe(c.Args().First()) }),
	}
}
