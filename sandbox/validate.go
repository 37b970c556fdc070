package sandbox

import (
	"cmp"
	"hardened/sandbox/internal/errkind"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"
)

const maxWords = 4096

func tooLarge(what string, most int) error {
	return errkind.TooLarge.Errorf("%s may have at most %s", what, units.BytesSize(float64(most)))
}

func checkCommand(command, env []string) error {
	words := slices.Concat(command, env)
	text := strings.Join(words, " ")
	switch {
	case len(text) > MaxCommandSize:
		return tooLarge("a command, with its variables,", MaxCommandSize)
	case len(words) > maxWords:
		return errkind.TooLarge.Errorf("a command may have at most %d arguments and variables", maxWords)
	case strings.Contains(text, "\x00"):
		return errkind.Invalid.Errorf("an argument or a variable has a NUL")
	}
	for _, entry := range env {
		if strings.Index(entry, "=") < 1 {
			return errkind.Invalid.Errorf("the variable %.64q is not written as NAME=value", entry)
		}
	}
	return nil
}

func (c Confinement) check() error { return errkind.CheckModes(c.Network, c.Filesystem) }

func (r ExecRequest) check() error {
	switch {
	case len(r.Command) == 0 || r.Command[0] == "":
		return errkind.Invalid.Errorf(`an exec needs a command, such as ["python3", "main.py"]`)
	case r.TimeoutMS < 0 || r.TimeoutMS > math.MaxInt64/int64(time.Millisecond):
		return errkind.Invalid.Errorf("timeout_ms of %d is no length of time", r.TimeoutMS)
	case len(r.Stdin) > MaxInputSize:
		return tooLarge("stdin", MaxInputSize)
	}
	return checkCommand(r.Command, r.Env)
}

func (r RunRequest) hasSource() bool { return r.Source != "" || r.Language != "" || r.Filename != "" }

func (r RunRequest) check() error {
	input := 0
	for _, c := range r.cases() {
		input += len(c.Stdin)
		if c.Expected != nil {
			input += len(*c.Expected)
		}
	}
	switch {
	case len(r.Source) > MaxSourceSize:
		return tooLarge("source", MaxSourceSize)
	case len(r.Cases) > MaxCases:
		return errkind.TooLarge.Errorf("a run may have at most %d cases", MaxCases)
	case input > MaxInputSize:
		return tooLarge("stdin and the expected output, of all cases together,", MaxInputSize)
	case r.hasSource() && strings.TrimSpace(r.Source) == "":
		return errkind.Invalid.Errorf("the source is empty")
	case !r.hasSource() && (len(r.Command) == 0 || r.Command[0] == ""):
		return errkind.Invalid.Errorf("a run needs source and its language, or else a command")
	case len(r.Cases) > 0 && (r.Stdin != "" || r.Expected != nil || r.Input != nil):
		return errkind.Invalid.Errorf("with cases, stdin and the expected output go into each of those")
	case r.Tolerance < 0 || math.IsNaN(r.Tolerance) || math.IsInf(r.Tolerance, 0):
		return errkind.Invalid.Errorf("the tolerance must be a number from 0 up, such as 1e-6")
	}
	return cmp.Or(checkCommand(r.Command, nil), r.Confinement.check())
}

func (r RunRequest) cases() []Case {
	if len(r.Cases) == 0 {
		return []Case{{r.Stdin, r.Expected}}
	}
	return r.Cases
}

func inputOf(reader io.Reader, text string) io.Reader {
	return cmp.Or[io.Reader](reader, strings.NewReader(text))
}
