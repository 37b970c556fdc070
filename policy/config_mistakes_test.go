package policy

import (
	"strings"
	"testing"
)

func expectMistakes(t *testing.T, mistakes map[string]string) {
	t.Helper()
	for text, want := range mistakes {
		if _, err := ParseConfig(
			"config.toml",
			[]byte(text),
			testNode,
		); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAnUnknownKeyLeadsToWhatWasMeant(t *testing.T) {
	expectMistakes(t, map[string]string{
		"profiles.a.limits.pids = 64":       `the nearest valid key is "tasks"`,
		"profiles.a.ceilings.nofile = 64":   `the nearest valid key is "open_files"`,
		"profiles.a.limits.memory-swap = 0": `the nearest valid key is "swap"`,
		"[profiles.a]\nmemory = '1g'": `:2: profiles.a.memory: unknown key here; the nearest valid key is ` +
			`"limits.memory", under [profiles.a]`,
		"[profiles.a]\npids = 64":                `"limits.tasks"`,
		"[profiles.a.limits]\nallow = []":        `"network.allow"`,
		"[profiles.a.limits]\nextends = 'debug'": `"extends", under [profiles.a]`,
		"[limits]":                               `"limits", under [profiles.default]`,
		"[profile.a]":                            `the nearest valid key is "profiles"`,
		"profile = 'debug'":                      `the nearest valid key is "default_profile"`,
		"[profiles.a.limits]\nselectable = []": `"selectable" is a top-level key, so write it ` +
			`above the first [table]`,
		"[namespaces.n]\nversion = 1":  `"version" is a top-level key`,
		"profiles.a.limits.colour = 1": `colour: unknown key (valid here: cpu_time, cpus,`,
	})
}

func TestAMisspeltBuiltInProfileIsNotLeftUnused(t *testing.T) {
	expectMistakes(t, map[string]string{
		"\n[profiles.defualt.limits]": `:2: profiles.defualt: nothing selects or extends this profile; ` +
			`if it is meant to change "default"`,
		"[profiles.defaults]": "[profiles.default]",
		"[profiles.debgu]":    "[profiles.debug]",
	})
	parse(t, "profiles = { dev = {}, dedup = {}, default-old = {}, debug = {} }")
	parse(t, "selectable = ['debug2']\nprofiles = { debug2.extends = 'defaults', defaults = {} }")
}

func TestABadValueSaysWhatToWrite(t *testing.T) {
	expectMistakes(t, map[string]string{
		`version = "1"`:                     "without quotes: version = 1",
		"\nversion\u00a0= 1":                ":2: a no-break space",
		"\u00a0version = 1":                 ":1: a no-break space",
		"version = 1\u200b":                 "invisible character (U+200B)",
		"default_profile = “debug”":         "curly quote",
		"profiles.a.network.mode = 'none'":  `unknown mode "none" (valid: allowlist, localhost_only, blocked)`,
		"profiles.a.network.mode = 'block'": `the nearest is "blocked" (valid: allowlist,`,
	})
}

func TestAShareOfNoSwapIsNone(t *testing.T) {
	if p := parse(t, "[profiles.a]\nlimits.swap = '50%'\nceilings.swap = '100%'").profiles["a"]; p.Limits.Swap != 0 ||
		p.Ceilings.Swap != 0 {
		t.Errorf("got %+v", p)
	}
	expectMistakes(
		t,
		map[string]string{
			"profiles.a.limits.swap = '-5%'": "is not a size",
			"profiles.a.limits.swap = 'x%'":  "is not a size",
		},
	)
}

func TestAPermitThatCoversNothingIsRejected(t *testing.T) {
	expectMistakes(t, map[string]string{
		"profiles.a.permit.mounts = ['/var/run/docker.sock']":      "can never be permitted: an engine's socket",
		"profiles.a.permit.mounts = ['/run/containerd/s/a']":       "can never be permitted: an engine's socket",
		"profiles.a.permit.mounts = ['/etc/hardened/config.toml']": "hardened's own files",
		"profiles.a.permit.mounts = ['/var/run/hardened']":         "hardened's own files",
		"profiles.a.permit.mounts = ['/usr/share:/u']":             `only the path on the host, "/usr/share"`,
		"profiles.a.permit.mounts = ['/sys:ro']":                   `only the path on the host, "/sys"`,
		"profiles.a.permit.devices = ['/dev/fuse:/dev/fuse:rwm']":  `only the path on the host, "/dev/fuse"`,
		"profiles.a.permit.devices = ['/dev/nvidia*']":             "is a pattern",
	})
	parse(t, "profiles.a.permit.mounts = ['/etc', '/run', '/etc/hardened-x', '/sys/devices/pci0000:00/0000:00:01.0']")
}
