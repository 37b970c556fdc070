package learn

import (
	"fmt"
	"hardened/internal/plaintext"
	"strconv"
	"strings"
)

const pageWidth = 110

// page is TOML that is being written. Much of its text was chosen by a container, and must not become a key.
type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

func (p *page) table(name string) { p.line("\n[%s]", name) }

func (p *page) comment(format string, args ...any) {
	p.line("# %s", plaintext.Line(fmt.Sprintf(format, args...)))
}

func (p *page) list(key string, items []string) {
	var rows []string
	for _, item := range items {
		if last := len(rows) - 1; last >= 0 && len(rows[last])+len(item) < pageWidth {
			rows[last] += " " + quote(item) + ","
		} else {
			rows = append(rows, quote(item)+",")
		}
	}
	if len(rows) > 1 {
		p.line("%s = [\n  %s\n]", key, strings.Join(rows, "\n  "))
	} else {
		p.line("%s = [%s]", key, strings.TrimSuffix(strings.Join(rows, ""), ","))
	}
}

// suggestList writes a list as a comment.
func (p *page) suggestList(key string, items []string) {
	var suggestion page
	suggestion.list(key, items)
	for line := range strings.Lines(suggestion.String()) {
		p.comment("%s", strings.TrimSuffix(line, "\n"))
	}
}

// quote writes a TOML string, which has fewer escapes than Go's.
func quote(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		switch {
		case r == '"', r == '\\':
			quoted.WriteString(`\` + string(r))
		case strconv.IsPrint(r):
			quoted.WriteRune(r)
		default:
			fmt.Fprintf(&quoted, `\U%08X`, r)
		}
	}
	return `"` + quoted.String() + `"`
}
