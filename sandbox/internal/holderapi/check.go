package holderapi

import (
	"fmt"
	"hardened/internal/codes"
	"hardened/policy"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"math"
	"strings"
	"time"
)

const (
	// MaxCommandSize leaves room in a frame for JSON's escapes. The kernel takes no longer argument than 128 KiB.
	MaxCommandSize = 160 << 10
	maxWords       = 4096
)

// CheckCommand finds what no sandbox could run.
func CheckCommand(command lasting.Command) error {
	switch {
	case len(command.Args) == 0 || command.Args[0] == "":
		return errkind.Invalid.Errorf(`a process needs a command, such as ["python3", "main.py"]`)
	case command.TimeoutMS < 0 || command.TimeoutMS > math.MaxInt64/int64(time.Millisecond):
		return errkind.Invalid.Errorf("timeout_ms of %d is no length of time", command.TimeoutMS)
	}
	return CheckWords(command.Env, append([]string{command.User, command.Dir, command.Tag}, command.Args...))
}

// RefuseUnfiltered is for a way out of a sandbox whose profile filters its output.
func RefuseUnfiltered(what, profile, advice string) error {
	why := fmt.Sprintf("the profile %s filters all that leaves a sandbox, and this would pass no filter", profile)
	return errkind.Classify(policy.Refuse(codes.Loosening, what, why, &policy.Fix{Advice: advice}))
}

// CheckWords bounds variables and other words together.
func CheckWords(env map[string]string, words []string) error {
	for name, value := range env {
		if name == "" || strings.Contains(name, "=") {
			return errkind.Invalid.Errorf("%.64q cannot be the name of a variable", name)
		}
		words = append(words, name+"="+value)
	}
	text := strings.Join(words, "")
	switch {
	case len(text) > MaxCommandSize:
		return errkind.TooLarge.Errorf("a command, with its variables, may have at most %d KiB", MaxCommandSize>>10)
	case len(words) > maxWords:
		return errkind.TooLarge.Errorf("a command may have at most %d arguments and variables", maxWords)
	case strings.Contains(text, "\x00"):
		return errkind.Invalid.Errorf("an argument or a variable has a NUL")
	}
	return nil
}
