package tomltree

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Format writes a key's value on one line, with nothing in it that a terminal would act on.
func Format(value any) string {
	var parts []string
	switch value := value.(type) {
	case string:
		return quote(value)
	case []any:
		for _, item := range value {
			parts = append(parts, Format(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, " "+FormatName(name)+" = "+Format(value[name]))
		}
		return "{" + strings.Join(parts, ",") + " }"
	}
	return fmt.Sprint(value)
}

// FormatName writes one part of a key, in quotes unless it is a plain word.
func FormatName(name string) string {
	if strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_") != "" {
		return quote(name)
	}
	return name
}

// quote is not strconv's, some of whose escapes TOML lacks.
func quote(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			quoted.WriteString(`\` + string(r))
		case !unicode.IsPrint(r):
			fmt.Fprintf(&quoted, `\U%08X`, r)
		default:
			quoted.WriteRune(r)
		}
	}
	return `"` + quoted.String() + `"`
}
