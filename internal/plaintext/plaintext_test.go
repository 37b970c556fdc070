package plaintext

import "testing"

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
