package cmdline

import (
	"errors"
	"fmt"
	"hardened/internal/plaintext"
	"strings"

	"github.com/urfave/cli/v2"
)

// WithDefaults gives a program and its commands the settings that all of ours have.
func WithDefaults(app *cli.App) *cli.App {
	for _, command := range app.Commands {
		command.OnUsageError = UsageError
		command.HideHelpCommand = true // or an argument "h" or "help" would only get help
	}
	app.OnUsageError = UsageError
	app.ExitErrHandler = func(*cli.Context, error) {} // only main exits
	app.DisableSliceFlagSeparator = true
	app.EnableBashCompletion = true
	return app
}

// UsageError says where to find help.
func UsageError(c *cli.Context, err error, _ bool) error {
	return fmt.Errorf("%w; see %s --help", err, c.Command.HelpName)
}

// Exit is an error that chooses the exit code. Without a cause it has nothing to print.
type Exit struct {
	Code  int
	Cause error
}

func (e *Exit) Error() string { return fmt.Sprint(e.Cause) }

// ExitOf returns how a program is to end. An error that has not chosen its code gets the given one.
func ExitOf(err error, code int) *Exit {
	if chosen, ok := errors.AsType[*Exit](err); ok {
		return chosen
	}
	if err == nil {
		return &Exit{}
	}
	return &Exit{code, err}
}

// Message returns an error as one line that is safe to print.
func Message(err error) string { return plaintext.Line(strings.ReplaceAll(err.Error(), "\n", "; ")) }
