// Package plaintext makes text of unknown origin safe to show.
package plaintext

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Line escapes whatever a terminal would act on instead of showing, line breaks included.
func Line(text string) string {
	var line strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			line.WriteRune(r)
		} else {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return line.String()
}

// Clip shortens text to about limit bytes, at a character's edge.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}

// Decode turns a file as an editor saved it into UTF-8 with no byte order mark. One with no mark stays as it is.
func Decode(saved []byte) []byte {
	decoded, _, _ := transform.Bytes(textunicode.BOMOverride(transform.Nop), saved) // bad UTF-16 becomes U+FFFD
	return decoded
}
