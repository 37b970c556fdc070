package policy

import (
	"fmt"
	"strings"
	"testing"
)

// filesOf names the texts config.toml, 1.toml, 2.toml and so on.
func filesOf(config string, dropIns ...string) []File {
	files := []File{{"config.toml", []byte(config)}}
	for i, text := range dropIns {
		files = append(files, File{fmt.Sprintf("%d.toml", i+1), []byte(text)})
	}
	return files
}

func TestDropInsAddToTheConfig(t *testing.T) {
	files := filesOf(
		"selectable = ['judge', 'late']\nmonitor.metrics = '127.0.0.1:1'\nmonitor.webhook = 'https://example.com'",
		"\ufeffversion = 1\r\nselectable = ['Web']\r\nprofiles.web.extends = 'late'\r\nmonitor.metrics = '127.0.0.1:2'",
		"default_profile = 'web'\nprofiles.late.limits.memory = '1GiB'\nprofiles.default.limits.tasks = 99",
	)
	config, err := ParseConfigFiles(files, testNode)
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(config.Selectable()); got != "[judge late web]" {
		t.Errorf("selectable: %s", got)
	}
	if web, err := config.Choose(
		"",
		nil,
	); err != nil || web.Name != "web" || web.Limits.Memory != 1<<30 ||
		web.Limits.Tasks != 99 {
		t.Errorf("got %+v, %v", web, err)
	}
	if monitor, err := ParseMonitor(files); err != nil || monitor.Metrics.Port() != 2 || monitor.Webhook == "" {
		t.Errorf("got %+v, %v", monitor, err)
	}
}

func TestMistakesInDropInsNameTheFile(t *testing.T) {
	half := "#" + strings.Repeat(" ", MaxConfigSize/2)
	for want, files := range map[string][]File{
		"2.toml:2: profiles.a.limit: unknown key":   filesOf("", "", "\nprofiles.a.limit.cpus = 1"),
		"1.toml:1: selectable: there is no profile": filesOf("", "selectable = ['a']"),
		"2.toml:1: profiles.a: already defined at config.toml:2": filesOf(
			"\n[profiles.a]", "", "[profiles.A.limits]"),
		"2.toml:1: profiles.judge: already defined at 1.toml:1": filesOf(
			"", "[profiles.judge]", "[profiles.judge]"),
		"1.toml:1: namespaces.a: already defined at config.toml:1":    filesOf("[namespaces.a]", "[namespaces.a]"),
		"2.toml: with this file, the config and its drop-ins are lar": filesOf(half, "", half),
	} {
		if _, err := ParseConfigFiles(files, testNode); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
