package bundle

import (
	"cmp"
	"hardened/internal/plaintext"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// IsBuildStep reports whether BuildKit made a bundle. Its executor keeps the bundles beside the runtime's log.
// Nothing in the request would do, since a Dockerfile could then shed the exceptions for builds.
func IsBuildStep(dir string) bool {
	executor := filepath.Dir(dir)
	if filepath.Base(executor) != "executor" {
		return false
	}
	log, err := os.Lstat(filepath.Join(executor, "runc-log.json"))
	return err == nil && log.Mode().IsRegular()
}

const (
	elision        = "..."
	longestOutline = 200
)

// Outline returns a step's command with only the names of its programs, as in "apt-get ... && make".
// Any argument may be a secret.
func Outline(args []string) string {
	outline := path.Base(args[0])
	if len(args) > 2 && strings.HasSuffix(args[0], "sh") && args[len(args)-2] == "-c" {
		outline = strings.Join(slices.Compact(outlineScript(args[len(args)-1])), " ")
	} else if len(args) > 1 {
		outline += " " + elision
	}
	return plaintext.Clip(cmp.Or(outline, elision), longestOutline)
}

// outlineScript stops at what it cannot be sure to split as a shell does, such as a here-document or a substitution.
func outlineScript(script string) (words []string) {
	const (
		longestRead = 16 << 10
		variable    = `\$\w|\$\{\w+\}`
		quoted      = `'[^']*'|"(?:[^"\\$\x60]|\\.|` + variable + `)*"|\\.`
		word        = `(?:` + quoted + `|` + variable + `|>[&|]|[^\s'"\\$\x60;&|<(){}#])+`
	)
	token := regexp.MustCompile(`(?s)^[ \t]*(?:(&&|\|\||[;|&\n])|(` + word + `))`)
	assignment := regexp.MustCompile(`^\w+=`)
	program := regexp.MustCompile(`^[\w./+-]+$`)

	isFirst := true
	for rest := strings.TrimSpace(script[:min(len(script), longestRead)]); rest != ""; {
		match := token.FindStringSubmatch(rest)
		if match == nil || match[2] == "case" || match[2] == "[[" { // in these two, "|" parts patterns
			return append(words, elision)
		}
		rest = rest[len(match[0]):]
		switch operator, word := match[1], match[2]; {
		case operator != "":
			words = append(words, strings.Replace(operator, "\n", ";", 1))
			isFirst = true
		case isFirst && program.MatchString(word):
			words = append(words, word)
			isFirst = false
		default:
			words = append(words, elision)
			isFirst = isFirst && assignment.MatchString(word)
		}
	}
	return words
}
