// Command hardened-policy checks, explains, tests and drafts policies. `hardened policy` runs it.
// It needs neither root nor the monitor, and changes nothing on the node.
package main

import (
	"errors"
	"fmt"
	"hardened/internal/ops/cmdline"
	"hardened/internal/plaintext"
	"io"
	"os"
	"strings"
)

// errShown ends a command that has already said what is wrong.
var errShown = errors.New("shown")

func main() { os.Exit(run(os.Args, os.Stdout, os.Stderr)) }

func run(args []string, stdout, stderr io.Writer) (code int) {
	app := newApp()
	app.Writer = stdout
	app.ErrWriter = stderr
	err := app.Run(cmdline.HoistFlags(app, args))
	if err == nil {
		return 0
	}
	if !errors.Is(err, errShown) {
		_, _ = fmt.Fprintln(stderr, plaintext.Line(strings.ReplaceAll(err.Error(), "\n", "; ")))
	}
	return 1
}
