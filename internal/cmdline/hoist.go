// Package cmdline has what our programs share in reading a command line.
package cmdline

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// HoistFlags moves a command's flags in front of its arguments, as in "why ID --json".
// The flag parser takes them only at the front. The commands that are named verbatim are left as they are.
func HoistFlags(app *cli.App, args []string, verbatim ...string) []string {
	at, flags, commands := 1, app.Flags, app.Commands
	for len(commands) > 0 {
		for at < len(args) && isFlag(args[at]) {
			at += wordsOf(args[at], flags)
		}
		i := slices.IndexFunc(commands, func(c *cli.Command) bool { return at < len(args) && c.HasName(args[at]) })
		if i < 0 || slices.Contains(verbatim, commands[i].Name) || commands[i].SkipFlagParsing {
			return args
		}
		at, flags, commands = at+1, commands[i].Flags, commands[i].Subcommands
	}
	hoisted := slices.Clone(args[:at])
	var rest []string
	for at < len(args) && args[at] != "--" {
		words := 1
		if !isFlag(args[at]) {
			rest = append(rest, args[at])
		} else if words = wordsOf(args[at], flags); at+words <= len(args) {
			hoisted = append(hoisted, args[at:at+words]...)
		} else {
			return append(hoisted, args[at]) // for the parser to say that it lacks its value
		}
		at += words
	}
	if slices.Contains(hoisted, "--help") || slices.Contains(hoisted, "-h") {
		return hoisted // the parser would take an argument for a topic of help
	}
	if at < len(args) {
		return slices.Concat(hoisted, args[at:at+1], rest, args[at+1:])
	}
	return append(hoisted, rest...)
}

func isFlag(word string) bool { return len(word) > 1 && word[0] == '-' && word != "--" }

// wordsOf returns 2 for a flag whose value is the next word, and otherwise 1.
func wordsOf(word string, flags []cli.Flag) int {
	for _, flag := range flags {
		if _, isSwitch := flag.(*cli.BoolFlag); !isSwitch && slices.Contains(flag.Names(), strings.TrimLeft(word, "-")) {
			return 2
		}
	}
	return 1
}
