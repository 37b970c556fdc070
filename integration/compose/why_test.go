//go:build lane

package compose

import (
	"errors"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAStackWorksAfterOneRoundOfFixes(t *testing.T) {
	s := create(t, "moved", "compose.yaml:moved.yaml")
	query := func(service string) rig.Result {
		return s.compose("exec", "-T", "--env", "PGPASSWORD=word", service,
			"psql", "-h", "db", "--username", "shop", "--tuples-only", "--no-align", "-c", "select 1", "postgres")
	}
	check.Contains(t, query("app").Stderr, `could not translate host name "db"`)
	check.NoError(t, rig.Await(func() error {
		if s.inspect(t, "web", "{{.State.Running}}") == "true" {
			return errors.New("nginx has not given up on its upstream")
		}
		return nil
	}))
	check.Contains(t, check.OK(t, rig.Run(rig.Hardened, "why", s.container("app"))),
		`[[exceptions.default."service:moved/app"]]`, "/etc/hardened/conf.d/", "hardened allow moved-app-1 db:5432")

	dropIn := filepath.Join(layout.ConfigDir, "conf.d/moved.toml")
	fixes := check.OK(t, rig.Run(rig.Hardened, "why", "--fix", s.container("web"), s.container("app")))
	t.Log(fixes)
	check.NoError(t, os.MkdirAll(filepath.Dir(dropIn), 0o755))
	check.NoError(t, os.WriteFile(dropIn, []byte(fixes), 0o644))
	t.Cleanup(func() { check.NoError(t, os.Remove(dropIn)) })

	check.OK(t, s.compose("up", "--detach", "--pull", "never", "--force-recreate"))
	awaitReady(t)
	check.Prints(t, query("app"), "1")
	for _, service := range services {
		check.Equal(t, service+"'s denials", len(check.Must(rig.Why(s.container(service)))(t).Denials), 0)
	}
	if other := query("cache"); !strings.Contains(other.Stderr, "could not translate") {
		t.Errorf("the fixes opened the database to a service that never asked: %s", other)
	}
}

// create starts a stack that may not work, and removes it when the test ends.
func create(t *testing.T, name, files string) stack {
	t.Helper()
	s := stack{name, files}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.compose("logs", "--tail", "40"))
		}
		check.OK(t, s.compose("down", "--volumes"))
	})
	check.OK(t, s.compose("up", "--detach", "--pull", "never"))
	return s
}
