package runtime

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestVersion1StateOpensWhole(t *testing.T) {
	s, err := readSaved("testdata/v1")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := s.write(dir); err != nil {
		t.Fatal(err)
	}
	stored, _ := os.ReadFile(filepath.Join("testdata/v1", savedName))
	rewritten, _ := os.ReadFile(filepath.Join(dir, savedName))
	if !bytes.Equal(stored, rewritten) || s.Terms.Limits.Tasks != 99 {
		t.Errorf("the state changed on its way through: %.1500s", rewritten)
	}
}

func TestStateThatCannotBeTrustedIsAnError(t *testing.T) {
	dir := t.TempDir()
	if _, err := readSaved(dir); !errors.Is(err, errForeign) {
		t.Errorf("no file: %v", err)
	}
	stored, _ := os.ReadFile(filepath.Join("testdata/v1", savedName))
	unknown := strings.Replace(string(stored), `"profile":{`, `"profile":{"isolation":"kata",`, 1)
	for content, want := range map[string]string{
		`{"version":3}`: "has version 3",
		`{"version":1}`: "damaged",
		`{"vers`:        "unexpected end",
		unknown:         `no isolation "kata"`,
	} {
		if err := os.WriteFile(filepath.Join(dir, savedName), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := readSaved(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v", content, err)
		}
	}
}
