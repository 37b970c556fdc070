package policy

import "testing"

func TestAKeyInTheWrongTableLeadsToItsOwn(t *testing.T) {
	expectMistakes(t, map[string]string{
		"monitor.files = 3":            "write it under [audit]",
		"file_size = '1m'":             "write it under [audit]",
		"profiles.a.file_size = '1m'":  "write it under [audit]",
		"sandbox.plain_json = true":    "write it under [sandbox.model]",
		"audit.webhook = ''":           "write it under [monitor]",
		"sandbox.model.warm = 1":       "write it under [sandbox]",
		"monitor.profiles = []":        `"profiles" is a top-level key`,
		"profiles.a.limits.files = 64": `the nearest valid key is "open_files"`,
	})
}
