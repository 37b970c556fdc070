package policy

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
)

// RequestRule narrows what may be asked of some hosts. Where a host has rules, a request must fit one of them.
type RequestRule struct {
	Hosts []Destination `json:"hosts"`
	// Methods and Paths allow anything if they are empty.
	Methods []string `json:"methods,omitempty"`
	Paths   []string `json:"paths,omitempty"`
	// Purpose, if there is one, is what the judge holds each request against.
	Purpose string `json:"purpose,omitempty"`
}

// RuleFor returns the first rule that an HTTP request fits, or the zero rule if its host has none.
// The path is as it was sent, with its escapes.
func (e Egress) RuleFor(host Host, port uint16, method, escapedPath string) (rule RequestRule, fits bool) {
	hasRules := false
	for _, rule := range e.Rules {
		if !anyCovers(rule.Hosts, named(host, port)) {
			continue
		}
		hasRules = true
		if (len(rule.Methods) == 0 || slices.Contains(rule.Methods, method)) && rule.allowsPath(escapedPath) {
			return rule, true
		}
	}
	return RequestRule{}, !hasRules
}

// allowsPath holds whether or not the server decodes the path before it splits or shortens it.
func (r RequestRule) allowsPath(escaped string) bool {
	if len(r.Paths) == 0 {
		return true
	}
	decoded, err := url.PathUnescape(escaped)
	if err != nil || mayClimb(decoded) {
		return false
	}
	return slices.ContainsFunc(r.Paths, func(pattern string) bool {
		return fitsPattern(pattern, escaped) || fitsPattern(withEncodedScope(pattern), escaped)
	})
}

// fitsPattern takes each encoded slash for a separator, and then for a part of its segment.
func fitsPattern(pattern, escaped string) bool {
	for _, slash := range []string{"/", "%2F"} {
		if !matchesPath(unescape(pattern, slash, `\`), strings.Split(unescape(escaped, slash, ""), "/")) {
			return false
		}
	}
	return true
}

// unescape writes slash for each encoded one, and quote before each other byte that it decodes.
func unescape(text, slash, quote string) string {
	parts := strings.Split(text, "%")
	for i, part := range parts[1:] {
		decoded, err := hex.DecodeString(part[:min(2, len(part))])
		switch {
		case err != nil || len(decoded) == 0:
			parts[i+1] = "%" + part
		case decoded[0] == '/':
			parts[i+1] = slash + part[2:]
		default:
			parts[i+1] = quote + string(decoded) + part[2:]
		}
	}
	return strings.Join(parts, "")
}

// withEncodedScope spells a pattern as npm asks for a scoped package: /@team/pkg as /@team%2Fpkg. No other slash
// may be encoded unasked, since to many servers /projects/a%2Fissues is another project than /projects/a.
func withEncodedScope(pattern string) string {
	before, scoped, _ := strings.Cut(pattern, "/@")
	scope, rest, isScoped := strings.Cut(scoped, "/")
	// Below a prefix, a name in full may as well be another API's, such as /users/@me/guilds.
	if !isScoped || before != "" && !strings.HasPrefix(rest, "*") {
		return pattern
	}
	if rest == "**" {
		rest = "*/**"
	}
	return before + "/@" + scope + "%2F" + rest
}

// mayClimb also knows the spellings of ".." that Windows and Java servers, and those that decode twice, accept.
func mayClimb(decoded string) bool {
	twice := strings.NewReplacer("%2e", ".", "%2f", "/", "%5c", "/", `\`, "/").Replace(strings.ToLower(decoded))
	for segment := range strings.SplitSeq(twice, "/") {
		if name, _, _ := strings.Cut(segment, ";"); strings.TrimSpace(name) == ".." {
			return true
		}
	}
	return strings.ContainsFunc(decoded, func(r rune) bool { return r < ' ' })
}

func matchesPath(pattern string, segments []string) bool {
	pattern, isOpen := strings.CutSuffix(pattern, "/**")
	wanted := strings.Split(pattern, "/")
	if isOpen && len(segments) > len(wanted) {
		segments = segments[:len(wanted)]
	}
	return slices.EqualFunc(wanted, segments, func(want, segment string) bool {
		matches, _ := path.Match(want, segment)
		// A server may drop these two, and so shorten the path.
		name, _, _ := strings.Cut(segment, ";")
		return want == segment || matches && name != "" && name != "."
	})
}

func parsePathPattern(text string) (string, error) {
	_, err := path.Match(text, "")
	hasInnerStars := strings.Contains(strings.TrimSuffix(text, "/**"), "**")
	if err != nil || !strings.HasPrefix(text, "/") || strings.Contains(text, "?") || hasInnerStars {
		return "", fmt.Errorf("%.200q: a path begins with /, has no query, "+
			"and may have * for a part of one segment and /** at its end", text)
	}
	return text, nil
}

func parseMethod(text string) (string, error) {
	method := strings.ToUpper(text)
	if method == "" || strings.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-") != "" {
		return "", errors.New(`a method is one word, such as "GET"; leave the key out to allow all`)
	}
	return method, nil
}
