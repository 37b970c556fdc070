package main

import (
	"fmt"
	"hardened/hooks"
	"hardened/internal/node/render"
	"hardened/internal/plaintext"

	"github.com/urfave/cli/v2"
)

func denyCommand() *cli.Command {
	return &cli.Command{
		Name: "deny", Usage: "refuse a running container a host, and stop asking about it", ArgsUsage: "CONTAINER HOST",
		Description: "HOST is written as in network.deny, where no port means every port.\n" +
			"Connections that wait for it fail, and open ones are cut. " +
			"That holds until you allow it, or the container ends.",
		Flags: []cli.Flag{jsonFlag()},
		Action: withArguments(2, 2, func(c *cli.Context) error {
			destination := c.Args().Get(1)
			container, err := hooks.Deny(c.Args().First(), destination)
			switch {
			case err != nil:
				return suggestRoot(err)
			case c.Bool("json"):
				return printJSON(egressChange{Container: container, Destination: destination})
			}
			outcome := fmt.Sprintf("%s may not reach %s.", render.Title(container), destination)
			_, err = fmt.Println(plaintext.Line(outcome))
			return err
		}),
	}
}
