package bundle

import (
	"hardened/internal/testutil/growth"
	"hardened/policy"
	"testing"
)

func BenchmarkGrowth(b *testing.B) {
	config := nodeConfig(b)
	inBundle := func(after, item string) func(int) func() error {
		return func(size int) func() error {
			content := sampleWith(b, after, growth.List(size, item+",", ""))
			return func() error {
				_, err := planBundle(config, content)
				return err
			}
		}
	}
	terms := must(planBundle(config, sample(b)))(b).Terms
	const most = policy.MaxDestinations
	growth.Measure(b,
		growth.Input{Name: "mounts", Usual: 20, Most: 4000, Prepare: inBundle(
			`"mounts": [`, `{"destination": "/v/#", "source": "/srv/#", "options": ["rbind"]}`,
		)},
		growth.Input{Name: "variables", Usual: 50, Most: 100_000, Prepare: inBundle(
			`"env": [`, `"SERVICE_#_PORT=tcp://db:5432"`,
		)},
		growth.Input{Name: "annotations", Usual: 20, Most: 4000, Prepare: inBundle(
			`"annotations": {`, `"example.org/note-#": "a few words"`,
		)},
		growth.Input{Name: "destinations", Usual: 5, Most: most, Prepare: func(size int) func() error {
			hosts := growth.List(size, "h#.example.org:443", ",")
			content := sampleWith(b, `"annotations": {`, `"hardened.network.allow": "`+hosts+`",`)
			return func() error {
				_, err := planBundle(config, content)
				return err
			}
		}},
		growth.Input{Name: "exec", Usual: 50, Most: 100_000, Prepare: func(size int) func() error {
			content := `{"cwd": "/", "args": ["sh"], "env": [` +
				growth.List(size, `"SERVICE_#_PORT=tcp://db:5432"`, ",") + "]}"
			return func() error {
				_, err := planExec(terms, content)
				return err
			}
		}},
		growth.Input{Name: "update", Usual: 4, Most: 4000, Prepare: func(size int) func() error {
			throttling := func(major string) string {
				return `{"blockIO": {"throttleReadBpsDevice": [` +
					growth.List(size, `{"major": `+major+`, "minor": #, "rate": 1}`, ",") + "]}}"
			}
			throttled := must(planUpdate(terms, throttling("8")))(b)
			content := throttling("9")
			return func() error {
				_, err := planUpdate(throttled, content)
				return err
			}
		}},
	)
}
