package scan

import (
	"hardened/internal/plaintext"
	"strings"
)

// Lines splits source into the lines that findings count.
func Lines(text string) []string {
	return strings.Split(strings.TrimSuffix(strings.ReplaceAll(decode(text), "\r\n", "\n"), "\n"), "\n")
}

func decode(text string) string { return string(plaintext.Decode([]byte(text))) }
