package relay

import (
	"bytes"
	"hardened/internal/testutil/seeded"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func filtered(t testing.TB, input string, pieceSize int) string {
	t.Helper()
	rules, err := compileRules([]string{`key-\d+`, `\d+-tail`, `z*`})
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	f := &filter{rules: rules, out: &out}
	for piece := range slices.Chunk([]byte(input), pieceSize) {
		_, _ = f.Write(piece)
	}
	_ = f.Close()
	return out.String()
}

func TestFilter(t *testing.T) {
	for input, want := range map[string]string{
		"plain\ttext, naïve 日本\r\n\nno end":                        "plain\ttext, naïve 日本\n\nno end",
		"\x1b[1;31mred\x1b[0m \x1b]0;title\x07\x1bcand\x1b]8;;x\n": "red and\n",
		"over\rwritten\b\u009b2J\u202ereversed\n":                  "overwritten2Jreversed\n",
		"a\x00b\n\xff\xfe\ntext\n\xc3":                             binaryNotice + "text\n" + binaryNotice,
		"key-12 and key-3\n":                                       "[redacted] and [redacted]\n",
		"ke\x1b[0my-\u200b12\n":                                    "[redacted]\n",
		"key-12-tail!":                                             "[redacted]!",
		strings.Repeat("x", maxLine) + "key-1\nnext\n":             overlongNotice + "next\n",
	} {
		for _, pieceSize := range []int{1, 7, 1 << 20} {
			if got := filtered(t, input, pieceSize); got != want {
				t.Errorf("%.60q in pieces of %d: got %.60q, want %q", input, pieceSize, got, want)
			}
		}
	}
}

func FuzzFilter(f *testing.F) {
	f.Add("a\x1b]0;\x1b[key-1\xff\n\x1b", uint8(3))
	seeded.Fuzz(f, func(t *testing.T, input string, pieceSize uint8) {
		got := filtered(t, input, int(pieceSize)+1)
		isControl := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		isPlain := utf8.ValidString(got) && !strings.ContainsFunc(got, isControl)
		if !isPlain || strings.Contains(got, "key-1") || got != filtered(t, input, 1<<20) {
			t.Errorf("%q gives %q", input, got)
		}
	})
}
