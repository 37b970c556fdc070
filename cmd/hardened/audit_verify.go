package main

import (
	"fmt"
	"hardened/hooks"
	"io"
	"os"
	"regexp"

	"github.com/urfave/cli/v2"
)

func verifyAudit(c *cli.Context) error {
	heads := c.StringSlice("head")
	if c.IsSet("heads") {
		logged, err := readHeads(c.String("heads"), c.App.Reader)
		if err != nil {
			return fmt.Errorf("--heads: %w", suggestRoot(err))
		}
		heads = append(heads, logged...)
	}
	chain, err := hooks.VerifyAudit(heads...)
	switch {
	case err != nil:
		return suggestRoot(err)
	case c.Bool("json"):
		return printJSON(chain)
	case chain.Entries == 0:
		fmt.Println("The audit log is empty.")
	default:
		fmt.Printf("All %d entries are intact. The head is %d:%s.\n", chain.Entries, chain.Sequence, chain.Head)
	}
	if len(heads) > 0 {
		fmt.Printf("Earlier heads: %d found, %d older than the log.\n", chain.HeadsFound, len(heads)-chain.HeadsFound)
	}
	return nil
}

// readHeads picks the monitor's announcements out of a system log, in whatever format.
func readHeads(path string, stdin io.Reader) (heads []string, err error) {
	var content []byte
	if path == "-" {
		content, err = io.ReadAll(stdin)
	} else {
		content, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, err
	}
	for _, match := range regexp.MustCompile(`audit head (\d+:[0-9a-f]{64})`).FindAllSubmatch(content, -1) {
		heads = append(heads, string(match[1]))
	}
	if heads == nil {
		return nil, fmt.Errorf(`no line of %s has "audit head SEQ:HASH"`, path)
	}
	return heads, nil
}
