package main

import (
	"hardened/sandbox"

	"github.com/urfave/cli/v2"
)

func serveCommand() *cli.Command {
	return &cli.Command{
		Name: "serve", Usage: "keep a warm pool of sandboxes", Flags: []cli.Flag{imageFlag()},
		Action: func(c *cli.Context) error {
			options := optionsOf(c)
			options.Warm = true
			service, err := sandbox.New(c.Context, options)
			if err != nil {
				return err
			}
			<-c.Context.Done()
			return service.Close()
		},
	}
}
