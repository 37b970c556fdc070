package policy

import (
	"strings"
	"testing"
)

func TestAuditRetentionIsReadUpToItsBounds(t *testing.T) {
	for text, want := range map[string]Audit{
		"": {16, 16 << 20},
		"audit = { files = 2, file_size = '64KiB' }":    {2, 64 << 10},
		"audit = { files = 4000, file_size = '64MiB' }": {4000, 64 << 20},
		"audit.file_size = 1048576":                     {16, 1 << 20},
		"audit.files = 99\nmonitor.webhok = ''":         {99, 16 << 20},
	} {
		if got, err := ParseAudit(filesOf(text)); err != nil || got != want {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"audit.files = 1":           "from 2 to 4000",
		"audit.files = 4001":        "from 2 to 4000",
		"audit.files = '16'":        "without quotes",
		"audit.file_size = '63KiB'": "from 64KiB to 64MiB",
		"audit.file_size = '65MiB'": "raise audit.files",
		"audit.file_size = '16'":    "16B is too little; it must be from 64KiB to 64MiB",
		"audit.file_size = 16":      "16B is too little",
		"audit.file_size = true":    "is not a size",
		"audit.file = 3":            `"files"`,
		"audt.files = 3":            `"audit"`,
	} {
		_, alone := ParseAudit(filesOf(text))
		_, whole := ParseConfigFiles(filesOf(text), Node{})
		if alone == nil || whole == nil || !strings.Contains(alone.Error(), want) {
			t.Errorf("%q: got %v and %v, want %q", text, alone, whole, want)
		}
	}
}
