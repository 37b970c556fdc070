package main

import (
	"fmt"
	"hardened/hooks"
	"hardened/internal/layout"

	"github.com/urfave/cli/v2"
)

func auditCommand() *cli.Command {
	return &cli.Command{
		Name: "audit", Usage: "check the audit log", ArgsUsage: "verify", Flags: []cli.Flag{jsonFlag()},
		Description: "verify checks that no entry has been edited, removed or moved.\nThe log is " + layout.RecordsDir + "/audit.jsonl, with one JSON entry on each line.",
		Action: withArguments(1, 1, func(c *cli.Context) error {
			if word := c.Args().First(); word != "verify" {
				return fmt.Errorf("unknown command %q; try: %s verify", word, c.Command.HelpName)
			}
			chain, err := hooks.VerifyAudit()
			switch {
			case err != nil:
				return suggestRoot(err)
			case c.Bool("json"):
				return printJSON(chain)
			case chain.Entries == 0:
				fmt.Println("The audit log is empty.")
			default:
				fmt.Printf("All %d entries are intact. The newest has the hash %s.\n", chain.Entries, chain.Head)
			}
			return nil
		}),
	}
}
