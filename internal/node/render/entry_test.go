package render

import (
	"encoding/json"
	"hardened/hooks/record"
	"hardened/internal/testutil/seeded"
	"os"
	"strings"
	"testing"
	"unicode"
)

func FuzzAuditLine(f *testing.F) {
	log, err := os.ReadFile("../../../hooks/testdata/v1/audit.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	for line := range strings.Lines(string(log)) {
		f.Add(line)
	}
	seeded.Fuzz(f, func(t *testing.T, stored string) {
		var entry record.Entry
		if json.Unmarshal([]byte(stored), &entry) != nil {
			return
		}
		shown := Entry(entry)
		if strings.ContainsFunc(shown, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("a terminal would act on %q", shown)
		}
	})
}
