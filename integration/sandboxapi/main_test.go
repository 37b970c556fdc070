// Package sandboxapi tests `hardened sandbox serve` through HTTP, the Go client and an MCP client, with real sandboxes.
package sandboxapi

import (
	"context"
	"errors"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/integration/internal/served"
	"hardened/internal/layout"
	"hardened/sandbox/client"
	"os"
	"sync"
	"testing"
)

// The submitters.
const alice, bob = "alice", "bob"

const config = `
[sandbox]
profiles = ["judge", "red", "adversarial"]
warm = 1
concurrency = 2
queue = 0
`

var service *served.Service

func TestMain(m *testing.M) {
	rig.Enter("rig")
	rig.OrExit(os.WriteFile(layout.ConfigFile, []byte(config), 0o644))
	var err error
	service, err = served.Start([]string{alice, bob}, "--host", "sandbox.example.com", "--sandboxes-each", "3")
	rig.OrExit(err)
	rig.OrExit(loadDescription())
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

// newSandbox makes one in which a shell can work, and which lasts minutes.
func newSandbox(t *testing.T, c *client.Client) string {
	t.Helper()
	id := check.Must(c.Create(t.Context(), client.Confinement{Profile: "red"}))(t).ID
	t.Cleanup(func() { _ = c.Destroy(context.Background(), id) })
	return id
}

func shell(script string) client.ExecRequest {
	return client.ExecRequest{Command: []string{"sh", "-c", script}}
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

// inBackground starts work that prints, and returns once it has. The channel then gets the work's error.
func inBackground(t *testing.T, work func(client.Progress) (client.Result, error)) <-chan error {
	t.Helper()
	started, ended := make(chan struct{}), make(chan error, 1)
	announce := sync.OnceFunc(func() { close(started) })
	go func() {
		_, err := work(client.Progress{Output: func(string, string) { announce() }})
		ended <- err
	}()
	select {
	case <-started:
	case err := <-ended:
		t.Fatalf("it ended before it printed: %v", err)
	}
	return ended
}

var sleeper = shell("echo asleep; sleep 200")

func sleepingRun(ctx context.Context, c *client.Client) func(client.Progress) (client.Result, error) {
	return func(progress client.Progress) (client.Result, error) {
		return c.Run(ctx, client.RunRequest{Confinement: client.Confinement{Profile: "red"}, Command: sleeper.Command}, progress)
	}
}

// awaitSleepers waits until so many of the sleeper's processes are on the node.
func awaitSleepers(t *testing.T, count string) {
	t.Helper()
	check.Eventually(t, "<"+count+">", func() string { return "<" + rig.Run("pgrep", "-cfx", "sleep 200").Stdout + ">" })
}
