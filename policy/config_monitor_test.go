package policy

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
)

const monitorTable = `
[monitor]
metrics = "localhost:9464"
webhook = "https://alerts.example.com/a?b"
webhook_token_file = "/srv/token"
`

func TestMonitorIsOffUnlessConfigured(t *testing.T) {
	on := Monitor{netip.MustParseAddrPort("127.0.0.1:9464"), "https://alerts.example.com/a?b", "/srv/token"}
	for text, want := range map[string]Monitor{
		"": {},
		"monitor = { metrics = '', webhook = '' }": {},
		monitorTable: on,
		"profiles.a.limits.memory = 'much'" + monitorTable: on,
	} {
		if got, err := ParseMonitor(filesOf(text)); err != nil || got != want {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestMonitorsTokenIsASecretFile(t *testing.T) {
	if files := parse(t, monitorTable).SecretFiles(); !slices.Equal(files, []string{"/srv/token"}) {
		t.Errorf("got %q", files)
	}
}

func TestMonitorAndRuntimeSeeTheSameMistakes(t *testing.T) {
	mistakes := map[string]string{
		"[monitor]\nwebhok = ''": `config.toml:2: monitor.webhok: unknown key; the ` +
			`nearest valid key is "webhook"`,
		"[monitr]":                                        `the nearest valid key is "monitor"`,
		"metrics = '127.0.0.1:9464'":                      "write it under [monitor]",
		"version = 2":                                     "this release reads version 1",
		"monitor = true":                                  "must be a table",
		"monitor.metrics = 9464":                          "must be a string",
		"monitor.metrics = ':9464'":                       `"0.0.0.0:9464" for every address`,
		"monitor.metrics = '127.0.0.1:0'":                 "not an address with a port",
		"monitor.webhook = 'example.com/hush'":            "must be a URL",
		"monitor.webhook = 'https://example.com:99999'":   "from 1 to 65535",
		"monitor.webhook = 'https://me:hush@example.com'": "webhook_token_file",
		"monitor.webhook_token_file = 'hush'":             "absolute path",
		"monitor.webhook_token_file = '/srv/token'":       "needs a webhook",
	}
	for _, address := range ForbiddenAddresses() {
		mistakes["monitor.webhook = 'http://"+netip.AddrPortFrom(address, 80).String()+"'"] = "can never be permitted"
	}
	expectMistakes(t, mistakes)
	for text, want := range mistakes {
		if _, err := ParseMonitor(
			filesOf(text),
		); err == nil || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "hush") {
			t.Errorf("%q: got %v, want %q and no secret", text, err, want)
		}
	}
}
