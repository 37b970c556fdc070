// Package plaintext makes text of unknown origin safe to show.
package plaintext

import (
	"bytes"
	"encoding/binary"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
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

// Decode turns a file as an editor saved it into UTF-8 with no byte order mark.
func Decode(saved []byte) []byte {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(saved, []byte{0xff, 0xfe}):
		order = binary.LittleEndian
	case bytes.HasPrefix(saved, []byte{0xfe, 0xff}):
		order = binary.BigEndian
	default:
		return bytes.TrimPrefix(saved, []byte("\ufeff"))
	}
	units := make([]uint16, 0, len(saved)/2)
	for i := 2; i+1 < len(saved); i += 2 {
		units = append(units, order.Uint16(saved[i:]))
	}
	return []byte(string(utf16.Decode(units)))
}
