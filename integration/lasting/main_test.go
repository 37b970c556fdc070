// Package lasting tests lasting sandboxes through `hardened sandbox serve --e2b` and the Go client.
package lasting

import (
	"context"
	"errors"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/integration/internal/served"
	"hardened/internal/layout"
	"hardened/sandbox/client"
	"os"
	"strconv"
	"strings"
	"testing"
)

// The submitters.
const alice, bob = "alice", "bob"

// sandboxesEach is their quota.
const sandboxesEach = 25

const config = `
[sandbox]
profiles = ["agent", "agent-gvisor", "adversarial", "black", "compile", "gray", "judge", "red", "white"]
warm = 0
`

var service *served.Service

func TestMain(m *testing.M) {
	rig.Enter("rig")
	rig.OrExit(rig.UseRunsc())
	rig.OrExit(os.MkdirAll(layout.ConfigDir, 0o755)) // a guest has none
	rig.OrExit(os.WriteFile(layout.ConfigFile, []byte(config), 0o644))
	var err error
	service, err = served.Start([]string{alice, bob}, "--e2b", "--sandboxes-each", strconv.Itoa(sandboxesEach))
	rig.OrExit(err)
	code := m.Run()
	service.Stop()
	os.Exit(code)
}

func clientOf(t *testing.T, holder string) *client.Client {
	t.Helper()
	c := check.Must(client.New(service.URL, service.Tokens[holder]))(t)
	t.Cleanup(c.Close)
	return c
}

// create makes a sandbox of Alice's, which ends with the test.
func create(t *testing.T, spec client.Spec) *client.Lasting {
	t.Helper()
	return createAs(t, clientOf(t, alice), spec)
}

func createAs(t *testing.T, c *client.Client, spec client.Spec) *client.Lasting {
	t.Helper()
	sandbox := check.Must(c.CreateLasting(t.Context(), spec))(t)
	t.Cleanup(func() { _ = sandbox.Kill(context.Background()) })
	return sandbox
}

func shell(script string) client.Command { return client.Command{Args: []string{"sh", "-c", script}} }

// sh runs a script that must succeed, and returns what it printed, without the last newline.
func sh(t *testing.T, sandbox *client.Lasting, script string) string {
	t.Helper()
	result := check.Must(sandbox.Run(t.Context(), shell(script)))(t)
	if result.Exit.Code != 0 {
		t.Fatalf("%s: %+v", script, result)
	}
	return strings.TrimSuffix(result.Stdout, "\n")
}

// dropIn adds to the config until the test ends.
func dropIn(t *testing.T, text string) {
	t.Helper()
	dir := layout.ConfigDir + "/conf.d/"
	file := dir + check.UniqueName("test") + ".toml"
	check.NoError(t, errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(file, []byte(text), 0o644)))
	t.Cleanup(func() { _ = os.Remove(file) })
}

func checkRefusal(t *testing.T, err error, status int, parts ...string) {
	t.Helper()
	refusal, ok := errors.AsType[*client.Error](err)
	if !ok || refusal.Status != status {
		t.Errorf("want the status %d, got %#v", status, err)
		return
	}
	check.Contains(t, refusal.Message, parts...)
}
