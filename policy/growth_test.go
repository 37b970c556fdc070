package policy

import (
	"hardened/internal/testutil/growth"
	"testing"
)

func BenchmarkGrowth(b *testing.B) {
	repeating := func(lines string) func(int) func() error {
		return func(size int) func() error {
			content := []byte(growth.List(size, lines, "\n"))
			return func() error { _, err := ParseConfig("config.toml", content, testNode); return err }
		}
	}
	growth.Measure(
		b,
		growth.Input{
			Name:  "profiles",
			Usual: 5,
			Most:  1400,
			Prepare: repeating(
				"[profiles.team-#]\nlimits.memory = '1g'\nnetwork.allow = ['a.example', 'b.example:22']",
			),
		},
		growth.Input{
			Name:    "namespaces",
			Usual:   20,
			Most:    3300,
			Prepare: repeating("[namespaces.team-#]\nselectable = ['debug']"),
		},
	)
}
