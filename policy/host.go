package policy

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/net/idna"
)

// Host is a host name in its one form: ASCII, lower case, with no dot at the end. It is never an address.
type Host string

// Pattern is a [Host], or "*." and a Host for every name below that one.
type Pattern string

const (
	maxHostLength  = 253
	maxLabelLength = 63
	// Underscores are not legal in host names, but Compose gives them to services.
	labelCharacters = "abcdefghijklmnopqrstuvwxyz0123456789-_"
)

// ParseHost reads a name as it travels in DNS, TLS and HTTP, where it is ASCII already.
func ParseHost(text string) (Host, error) {
	text = strings.TrimSuffix(text, ".")
	if len(text) > maxHostLength {
		return "", fmt.Errorf("a host name has at most %d characters", maxHostLength)
	}
	// Not strings.ToLower, which turns the Kelvin sign into a k.
	name := strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, text)
	var label string
	for label = range strings.SplitSeq(name, ".") {
		if label == "" || len(label) > maxLabelLength || strings.Trim(label, labelCharacters) != "" {
			return "", errors.New("not a host name or an address")
		}
	}
	// C libraries read 2130706433 and 0x7f.1 as addresses.
	hex, isHex := strings.CutPrefix(label, "0x")
	if strings.Trim(label, "0123456789") == "" || isHex && strings.Trim(hex, "0123456789abcdef") == "" {
		return "", errors.New("not a host name, and not an address in the usual form")
	}
	return Host(name), nil
}

// parsePattern reads a name or a wildcard as a person writes it, in any script.
func parsePattern(text string) (Pattern, error) {
	name, isWildcard := strings.CutPrefix(text, "*.")
	if strings.Contains(name, "*") || strings.HasPrefix(name, ".") {
		return "", errors.New("a wildcard is written *.example.com")
	}
	if strings.ContainsFunc(name, func(r rune) bool { return r > 127 }) {
		var err error
		if name, err = idna.Lookup.ToASCII(name); err != nil {
			return "", errors.New("not a host name or an address")
		}
	}
	host, err := ParseHost(name)
	if isWildcard {
		host = "*." + host
	}
	return Pattern(host), err
}

// Matches reports whether the pattern names the host.
func (p Pattern) Matches(host Host) bool { return p.covers(Pattern(host)) }

func (p Pattern) covers(other Pattern) bool {
	below, isWildcard := strings.CutPrefix(string(p), "*")
	return p != "" && p == other || isWildcard && strings.HasSuffix(string(other), below)
}

// Domain is the pattern without its wildcard.
func (p Pattern) Domain() Host { return Host(strings.TrimPrefix(string(p), "*.")) }

// IsLocal reports whether the name is one that no public resolver knows.
func (h Host) IsLocal() bool {
	name := string(h)
	return !strings.Contains(name, ".") || strings.HasSuffix(name, ".local") || strings.HasSuffix(name, ".internal")
}
