package main

import (
	"hardened/internal/testutil/modeltest"
	"testing"
)

func TestCompileNamesTheFlagForPlainJSON(t *testing.T) {
	checkout(t, "config.toml", "", "shop.md", "It talks to db:5432.")
	server := modeltest.New(t, modeltest.Answer(map[string]any{
		"profile": "[profiles.shop.network]\nallow = ['db:5432']",
		"cases": []map[string]string{
			{"want": "allow", "kind": "connect", "tool": "", "subject": "db:5432"},
			{"want": "deny", "kind": "connect", "tool": "", "subject": "db:22"},
		},
	}))
	server.TakesNoSchema = true
	t.Setenv(keyVariable, modeltest.Key)
	compile := "--config config.toml compile shop.md --model m --url " + server.Endpoint.URL
	expect(t, 1, compile, "status 400", "--plain-json")
	expect(t, 0, compile+" --plain-json", "allow = ['db:5432']")
}
