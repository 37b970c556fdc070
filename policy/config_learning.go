package policy

import (
	"bytes"
	"fmt"
	"hardened/internal/syscalls"
	"path"
	"slices"
	"strings"
)

const maxSyscalls = 512

func parseBaseline(text string) (string, error) {
	switch {
	case strings.EqualFold(text, "none"):
		return "", nil
	case !path.IsAbs(text):
		return "", fmt.Errorf(`%.200q is neither an absolute path nor "none"`, text)
	}
	return path.Clean(text), nil
}

// parseAllowed reads a call for the list that narrows the floor.
func parseAllowed(text string) (string, error) {
	name := strings.ToLower(text)
	switch {
	case syscalls.IsAllowed(name):
		return name, nil
	case syscalls.IsFatal(name):
		return parseSyscall(name)
	case slices.Contains(syscalls.Names(), name):
		const format = "the floor does not allow %s, and this list only narrows it; permit.syscalls widens it"
		return "", fmt.Errorf(format, name)
	}
	return oneOf(name, "system call", syscalls.Names())
}

// CheckNewProfileName says why a table of this name would not define a new profile.
func CheckNewProfileName(name string) error {
	if !isName(name) {
		return fmt.Errorf("%.64q: a profile's name is %s", name, nameRule)
	}
	if bytes.Contains(builtinConfig, []byte("[profiles."+name+"]")) || name == baseProfile {
		return fmt.Errorf("%s is a built-in profile; choose another name", name)
	}
	return nil
}
