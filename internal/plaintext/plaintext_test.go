package plaintext

import (
	"strings"
	"testing"
)

func TestLineLeavesNothingForATerminalToActOn(t *testing.T) {
	for text, want := range map[string]string{
		"plain 'é' \"日本\"":   "plain 'é' \"日本\"",
		"a\nb\r\x1b[2J\x07":  `a\nb\r\x1b[2J\a`,
		"\u009b31m\u202eexe": `\u009b31m\u202eexe`,
		"\xff":               "\ufffd",
	} {
		if got := Line(text); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestClipKeepsCharactersWhole(t *testing.T) {
	if got := Clip("aéb", 2); got != "a…" {
		t.Errorf("got %q", got)
	}
	if got := Clip("aéb", 4); got != "aéb" {
		t.Errorf("got %q", got)
	}
}

func TestDecodeReadsWhatEditorsSave(t *testing.T) {
	for _, saved := range []string{"é=1", "\ufeffé=1", "\xff\xfe\xe9\x00=\x001\x00", "\xfe\xff\x00\xe9\x00=\x001"} {
		if got := string(Decode([]byte(saved))); got != "é=1" {
			t.Errorf("Decode(%q) = %q", saved, got)
		}
	}
}

func TestDecodeChangesOnlyWhatAMarkCallsFor(t *testing.T) {
	for saved, want := range map[string]string{
		"":               "",
		"\xff":           "\xff",
		"a\xff\x00\xc3":  "a\xff\x00\xc3",
		"\ufeffa\xff":    "a\xff",
		"\xff\xfe":       "",
		"\xff\xfea\x00b": "a\ufffd",
		"\xff\xfe" + strings.Repeat("\xe5\x65", 9000): strings.Repeat("日", 9000),
	} {
		if got := string(Decode([]byte(saved))); got != want {
			t.Errorf("Decode(%.20q) = %.20q", saved, got)
		}
	}
}
