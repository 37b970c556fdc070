package plaintext

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w./:-]+$`)

// ShellQuote writes any text as one word for a shell.
func ShellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// ShellWords writes the arguments of a command that the operator will paste.
func ShellWords(words ...string) string {
	var endOfFlags string
	var quoted []string
	for _, word := range words {
		if strings.HasPrefix(word, "-") {
			endOfFlags = "-- "
		}
		if !plainWord.MatchString(word) {
			word = ShellQuote(word)
		}
		quoted = append(quoted, word)
	}
	return endOfFlags + strings.Join(quoted, " ")
}
