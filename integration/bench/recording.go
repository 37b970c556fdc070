package main

import (
	"errors"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"time"
)

// benchRecording shows what learning costs the container that learns, and one beside it.
func benchRecording(_ string, rounds int) error {
	root, rootErr := filepath.EvalSymlinks(rig.Built("software/root"))
	bundle, err := equalBundle(root, "sleep", "3600")
	config := filepath.Join(bundle, "learning.toml")
	if err = errors.Join(rootErr, err, os.WriteFile(config, []byte(`default_profile = "learn"`), 0o600)); err != nil {
		return err
	}
	learner := runtime{"learning", rig.Hardened, []string{"--config", config}}
	for _, work := range []workload{workloads[0], workloads[2]} {
		under := func(r runtime) (time.Duration, error) { return timeInside(r, bundle, work.prepare, work.script) }
		r := race{title: work.title, runners: []*runner{
			{name: "while nothing learns", run: func(string) (time.Duration, error) { return under(hardened) }},
			{name: "beside a container that learns", run: func(string) (time.Duration, error) {
				_, remove, keepErr := learner.keep(bundle, 1)
				defer remove()
				took, err := under(hardened)
				return took, errors.Join(keepErr, err)
			}},
			{name: "learning", run: func(string) (time.Duration, error) { return under(learner) }},
		}}
		if err := r.hold(max(rounds/10, 1)); err != nil {
			return err
		}
	}
	return nil
}
