package main

import "testing"

func TestExplainFailsOnlyOnAMistakeThatConcernsItsSubject(t *testing.T) {
	checkout(
		t,
		"config.toml",
		"profiles.unused.limits.memroy = 1",
		"bad/config.toml",
		"profiles.default.limits.memroy = 1",
	)
	expect(t, 0, "--config config.toml explain default", "[profiles.default]")
	expect(t, 0, "--config config.toml explain", "[profiles.default]")
	expect(t, 1, "--config config.toml explain unused", "config.toml:1", "memroy")
	expect(t, 1, "--config bad/config.toml explain", "config.toml:1", "memroy")
	expect(t, 1, "check config.toml", "memroy")
}
