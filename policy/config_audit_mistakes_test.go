package policy

import (
	"strings"
	"testing"
)

func TestAMistakeInAuditStopsNoContainer(t *testing.T) {
	for _, text := range []string{
		"[audit]\nfiles = 1", "audit.file_size = 'much'", "audit.file = 3", "audit = 5",
	} {
		files := filesOf("selectable = ['judge']\naudit.files = 9", text, "audit.files = 8")
		config := load(t, files)
		for _, name := range []string{"", "judge"} {
			if _, err := config.Choose(name, nil); err != nil {
				t.Errorf("%q: %v", text, err)
			}
		}
		if got := config.Mistakes(); len(got) != 1 || !strings.HasPrefix(got[0].Effect(), "no container is refused") {
			t.Errorf("%q: got %+v", text, got)
		}
		if got, err := ParseAudit(files); err == nil {
			t.Errorf("%q: the monitor would take %+v", text, got)
		}
	}
}

func TestALineBelowAuditThatCouldConfineStopsAll(t *testing.T) {
	for _, line := range []string{
		"default_profile = 'judge'", "defualt_profile = 'judge'", "profile = 'judge'",
		"profiles.default.limits.tasks = 20",
		"namespaces.n.default_profile = 'judge'", "network.mode = 'none'", "memory = '9MiB'", "sandbox.x = 1",
		"reject = ['malicious']", "methods = ['GET']", "under = '/srv'",
	} {
		for _, before := range []string{"[audit]\n", "[audit]\nfiles = 1\n"} {
			if config, err := LoadConfig(filesOf(before+line), testNode); err == nil {
				t.Errorf("%q: got only %v", before+line, config.Mistakes())
			}
		}
	}
}
