// Package cmdline has what our programs share in reading a command line.
package cmdline

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// HoistFlags moves a command's flags in front of its arguments, as in "why ID --json", and the program's own flags
// in front of the command, as in "list --root DIR". The flag parser takes them only there.
// Of the commands that are named verbatim, what follows the first argument is left as it is.
func HoistFlags(app *cli.App, args []string, verbatim ...string) []string {
	global := newFlagWords(app.Flags)
	line := []*flagWords{global} // the program, and each command after it
	commands := app.Commands
	rest := args[1:]
	var arguments []string
	isVerbatim := false
	for len(rest) > 0 && rest[0] != "--" && (!isVerbatim || len(arguments) == 0) {
		word := rest[0]
		current := line[len(line)-1]
		if isFlag(word) {
			if current.find(word) == nil && global.find(word) != nil {
				current = global
			}
			if current.takesValue(word) && len(rest) == 1 {
				return append(join(args[0], line), word) // for the parser to say that it lacks its value
			}
			rest = current.take(rest)
			continue
		}
		rest = rest[1:]
		if len(commands) == 0 {
			arguments = append(arguments, word)
			continue
		}
		i := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(word) })
		if i < 0 || commands[i].SkipFlagParsing {
			return args
		}
		line = append(line, newFlagWords(commands[i].Flags, word))
		isVerbatim = slices.Contains(verbatim, commands[i].Name)
		commands = commands[i].Subcommands
	}
	hoisted := join(args[0], line)
	switch {
	case slices.Contains(hoisted, "--help") || slices.Contains(hoisted, "-h"):
		return hoisted // the parser would take an argument for a topic of help
	case len(rest) == 0, isVerbatim:
		return slices.Concat(hoisted, arguments, rest)
	}
	return slices.Concat(hoisted, rest[:1], arguments, rest[1:])
}

func isFlag(word string) bool { return len(word) > 1 && word[0] == '-' && word != "--" }

// flagWords collects the flags of the program or of one command.
type flagWords struct {
	known    []cli.Flag
	words    []string
	spelling map[cli.Flag]string
}

func newFlagWords(known []cli.Flag, command ...string) *flagWords {
	return &flagWords{known, command, map[cli.Flag]string{}}
}

func (f *flagWords) find(word string) cli.Flag {
	name, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
	if i := slices.IndexFunc(f.known, func(flag cli.Flag) bool { return slices.Contains(flag.Names(), name) }); i >= 0 {
		return f.known[i]
	}
	return nil
}

// takesValue reports whether a flag's value is the next word.
func (f *flagWords) takesValue(word string) bool {
	flag := f.find(word)
	_, isSwitch := flag.(*cli.BoolFlag)
	return flag != nil && !isSwitch && !strings.Contains(word, "=")
}

// take returns what follows the first flag.
// A repeated flag keeps its first spelling, since the parser rejects "-e A --env B".
func (f *flagWords) take(words []string) []string {
	word := words[0]
	count := 1
	if f.takesValue(word) {
		count = 2
	}
	if flag := f.find(word); flag != nil {
		name, _, _ := strings.Cut(word, "=")
		if _, isRepeated := f.spelling[flag]; !isRepeated {
			f.spelling[flag] = name
		}
		word = f.spelling[flag] + word[len(name):]
	}
	f.words = append(append(f.words, word), words[1:count]...)
	return words[count:]
}

func join(program string, line []*flagWords) []string {
	words := []string{program}
	for _, part := range line {
		words = append(words, part.words...)
	}
	return words
}
