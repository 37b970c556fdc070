package main

import (
	"encoding/json"
	"fmt"
	"hardened/internal/plaintext"
	"strings"

	"github.com/urfave/cli/v2"
)

// show prints a value if JSON was asked for, and otherwise the lines, as nothing but text.
// If all is not well, the command fails.
func show(c *cli.Context, value any, lines []string, isWell bool) (err error) {
	if c.Bool("json") {
		encoder := json.NewEncoder(c.App.Writer)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(value)
	} else {
		for i := range lines {
			lines[i] = plaintext.Line(lines[i])
		}
		_, err = fmt.Fprintln(c.App.Writer, strings.Join(lines, "\n"))
	}
	if err == nil && !isWell {
		return errShown
	}
	return err
}

func count(number int, noun string) string {
	if number != 1 {
		noun += "s"
	}
	return fmt.Sprint(number, " ", noun)
}
