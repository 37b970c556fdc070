package released

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

// CheckFlags checks a program's commands, and each flag's names, type and default.
func CheckFlags(t *testing.T, program string, app *cli.App) {
	t.Helper()
	Check(t, "command "+program, commandLines("", app.Flags, app.Commands))
}

func commandLines(path string, flags []cli.Flag, commands []*cli.Command) (lines []string) {
	for _, flag := range flags {
		value := reflect.ValueOf(flag).Elem()
		kind := strings.TrimSuffix(value.Type().Name(), "Flag")
		if preset := value.FieldByName("Value"); !preset.IsZero() {
			kind += fmt.Sprintf(" = %v", preset)
		}
		for _, name := range flag.Names() {
			lines = append(lines, fmt.Sprintf("%s--%s %s", path, name, kind))
		}
	}
	for _, command := range commands {
		for _, name := range command.Names() {
			lines = append(lines, path+name)
			lines = append(lines, commandLines(path+name+" ", command.Flags, command.Subcommands)...)
		}
	}
	return lines
}
