package policy

import (
	"bytes"
	"fmt"
	"hardened/internal/syscalls"
	"hardened/policy/internal/tomltree"
	"path"
	"slices"
	"strings"
)

const maxSyscalls = 512

// learningReaders are for the keys that record a profile's containers, and for those that hold them to a record.
func (l *layer) learningReaders() tomltree.Readers {
	return tomltree.Readers{
		"learn":    assign(l, (*tomltree.Key).Switch, func(p *Profile) *bool { return &p.Learns }),
		"baseline": assign(l, text(parseBaseline), func(p *Profile) *string { return &p.Baseline }),
		"syscalls": assign(l, atMost(maxSyscalls, parseAllowedSyscall), func(p *Profile) *[]string { return &p.Syscalls }),
	}
}

func parseBaseline(text string) (string, error) {
	switch {
	case strings.EqualFold(text, "none"):
		return "", nil
	case !path.IsAbs(text):
		return "", fmt.Errorf(`%.200q is neither an absolute path nor "none"`, text)
	}
	return path.Clean(text), nil
}

func parseAllowedSyscall(text string) (string, error) {
	name := strings.ToLower(text)
	switch {
	case syscalls.IsAllowed(name):
		return name, nil
	case syscalls.IsFatal(name):
		return parseSyscall(name)
	case slices.Contains(syscalls.Names(), name):
		return "", fmt.Errorf("the floor does not allow %s, and this list only narrows it; permit.syscalls widens it", name)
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
