//go:build lane

package compose

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// stack is a running project of Compose, which is removed when its test ends.
type stack struct {
	name string
	// files are separated by colons.
	files string
}

func up(t *testing.T, name, files string) stack {
	t.Helper()
	s := stack{name, files}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.compose("logs", "--tail", "40"))
		}
		check.OK(t, s.compose("down", "--volumes"))
	})
	check.OK(t, s.compose("up", "--detach", "--pull", "never"))
	awaitReady(t)
	return s
}

func (s stack) compose(args ...string) rig.Result {
	cmd := exec.Command("docker-compose", args...)
	cmd.Dir = stackDir
	cmd.Env = append(os.Environ(), "COMPOSE_PROJECT_NAME="+s.name, "COMPOSE_FILE="+s.files,
		"USR="+root+"/usr", "KEY="+key, "ROOTS="+rig.WebRoot)
	return rig.RunCmd(cmd)
}

func (s stack) container(service string) string { return s.name + "-" + service + "-1" }

func (s stack) inspect(t *testing.T, service, format string) string {
	t.Helper()
	return check.OK(t, rig.Run("docker", "inspect", "--format", format, s.container(service)))
}

func (s stack) restart(t *testing.T, service string) {
	t.Helper()
	const startedAt = "{{.State.StartedAt}}"
	before := s.inspect(t, service, startedAt)
	check.OK(t, s.compose("restart", "--timeout", fmt.Sprint(rig.Patience().Seconds()), service))
	if s.inspect(t, service, startedAt) == before {
		t.Fatalf("%s was not restarted", service)
	}
	awaitReady(t)
}

func awaitReady(t *testing.T) {
	t.Helper()
	check.NoError(t, rig.Await(func() error {
		_, err := send(http.MethodGet, "/ready")
		return err
	}))
}

// client keeps no connection, so that it never retries a request on another.
var client = &http.Client{Timeout: rig.Patience(), Transport: &http.Transport{DisableKeepAlives: true}}

// send makes a request of nginx, at its published port, and returns the answer's body.
func send(method, path string) (string, error) {
	request, err := http.NewRequest(method, "http://127.0.0.1:8080"+path, nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s %s: %s", method, path, response.Status)
	}
	return strings.TrimSpace(string(body)), err
}
