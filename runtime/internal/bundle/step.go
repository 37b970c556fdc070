package bundle

import (
	"hardened/internal/plaintext"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// IsBuildStep reports whether BuildKit made a bundle. Its executor keeps the bundles beside the hosts files that it
// mounts in them, where no other engine's user can have a bundle put.
func IsBuildStep(id, dir string, spec *specs.Spec) bool {
	executor := filepath.Dir(dir)
	isItsHosts := func(m specs.Mount) bool { return m.Destination == "/etc/hosts" && filepath.Dir(m.Source) == executor }
	return filepath.Base(dir) == id && filepath.Base(executor) == "executor" &&
		slices.ContainsFunc(spec.Mounts, isItsHosts)
}

// Outline returns a step's command with only the names of its programs, as in "apt-get ... && make".
// Any argument may be a secret.
func Outline(args []string) string {
	const longest = 200
	isScript := len(args) > 2 && strings.HasSuffix(args[0], "sh") && args[len(args)-2] == "-c"
	switch {
	case isScript:
		return plaintext.Clip(outlineScript(args[len(args)-1]), longest)
	case len(args) > 1:
		return plaintext.Clip(path.Base(args[0]), longest) + " ..."
	}
	return plaintext.Clip(path.Base(args[0]), longest)
}

// outlineScript stops at what it cannot be sure to split as a shell does, such as a here-document or a substitution.
func outlineScript(script string) string {
	const (
		longestRead = 16 << 10
		unsure      = "`(){}#"
		// A word is made of quoted texts, escapes, plain variables, redirections and ordinary characters.
		word = `(?:'[^']*'|"(?:[^"\\$` + "`" + `]|\\.|\$\w|\$\{\w+\})*"|\\.|\$\{\w+\}|\$\w|>&|` +
			`[^\s'"\\$;&|<` + unsure + `])+`
	)
	token := regexp.MustCompile(`(?s)^[ \t]*(?:(&&|\|\||[;|&\n])|(` + word + `))`)
	assignment := regexp.MustCompile(`^\w+=`)
	program := regexp.MustCompile(`^[\w./+-]+$`)

	var words []string
	write := func(word string) {
		if word != elision || len(words) == 0 || words[len(words)-1] != elision {
			words = append(words, word)
		}
	}
	rest := strings.TrimSpace(script[:min(len(script), longestRead)])
	isFirst := true
	for rest != "" {
		match := token.FindStringSubmatch(rest)
		if match == nil {
			write(elision)
			break
		}
		rest = rest[len(match[0]):]
		switch operator, word := match[1], match[2]; {
		case operator != "":
			write(strings.Replace(operator, "\n", ";", 1))
			isFirst = true
		case isFirst && program.MatchString(word):
			write(word)
			isFirst = false
		default:
			write(elision)
			isFirst = isFirst && assignment.MatchString(word)
		}
	}
	if len(words) == 0 {
		return elision
	}
	return strings.Join(words, " ")
}

const elision = "..."
