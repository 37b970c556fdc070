package main

import (
	"errors"
	"fmt"
	"hardened/hooks"
	"hardened/hooks/record"
	"hardened/internal/node/render"
	"hardened/internal/plaintext"
	"hardened/policy"
	"time"

	"github.com/urfave/cli/v2"
)

// egressChange is what allow and deny print as JSON.
type egressChange struct {
	record.Container
	Destination string    `json:"destination"`
	Allowed     bool      `json:"allowed"`
	Until       time.Time `json:"until,omitzero"`
	// Obstacle says why the container cannot reach the destination, though that is allowed.
	Obstacle string `json:"obstacle,omitempty"`
}

func allowCommand() *cli.Command {
	return &cli.Command{
		Name: "allow", Usage: "let a running container reach a host, or revoke that", ArgsUsage: "CONTAINER HOST",
		Description: "HOST is written as in network.allow: " +
			"a name, a wildcard, an address or a range, with an optional port.\n" +
			"No port means 80 and 443, and with --revoke every port. The change ends with the container.",
		Flags: []cli.Flag{
			jsonFlag(),
			stringFlag("for", "revoke it after `TIME`, such as 5m"),
			boolFlag("revoke", "take the host away, and cut its open connections"),
		},
		Action: withArguments(2, 2, func(c *cli.Context) error {
			change, err := changeEgress(c)
			switch {
			case err != nil:
				return suggestRoot(err)
			case c.Bool("json"):
				return printJSON(change)
			case change.Obstacle != "":
				return fmt.Errorf("%s is now allowed, but %s cannot reach it: %s",
					change.Destination, render.Title(change.Container), change.Obstacle)
			}
			sentence := fmt.Sprintf("%s may reach %s", render.Title(change.Container), change.Destination)
			if !change.Allowed {
				sentence = fmt.Sprintf("%s may no longer reach %s", render.Title(change.Container), change.Destination)
			} else if !change.Until.IsZero() {
				sentence += " until " + change.Until.Format(time.DateTime)
			}
			fmt.Println(plaintext.Line(sentence + "."))
			return nil
		}),
	}
}

func changeEgress(c *cli.Context) (change egressChange, err error) {
	change = egressChange{Destination: c.Args().Get(1), Allowed: !c.Bool("revoke")}
	var lifetime time.Duration
	switch {
	case c.Bool("revoke") && c.IsSet("for"):
		return change, errors.New("--for does not go with --revoke")
	case c.Bool("revoke"):
		change.Container, err = hooks.Revoke(c.Args().First(), change.Destination)
		return change, err
	case c.IsSet("for"):
		if lifetime, err = policy.ParseDuration(c.String("for")); err != nil {
			return change, fmt.Errorf("--for: %w", err)
		}
		change.Until = time.Now().Add(lifetime)
	}
	change.Container, change.Obstacle, err = hooks.Grant(c.Args().First(), change.Destination, lifetime)
	return change, err
}
