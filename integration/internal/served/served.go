// Package served starts `hardened sandbox serve` in a private host.
package served

import (
	"context"
	"crypto/rand"
	"errors"
	"hardened/integration/internal/rig"
	"hardened/sandbox/client"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
)

// Service is on its default socket and on loopback.
type Service struct {
	*rig.Daemon
	URL string
	// Tokens are by their holders' names.
	Tokens map[string]string
	args   []string
}

// Operator names the holder of the one operator's token.
const Operator = "olga"

// Start makes a token for the operator, and for each of the submitters.
func Start(submitters []string, flags ...string) (*Service, error) {
	const port = ":8080" // the private host has the whole of its loopback to itself
	s := &Service{URL: "http://127.0.0.1" + port, Tokens: map[string]string{}}
	dir, err := os.MkdirTemp("", "tokens")
	if err != nil {
		return nil, err
	}
	args := append([]string{"sandbox", "serve", "--listen", client.DefaultAddress, "--listen", port}, flags...)
	for _, name := range append([]string{Operator}, submitters...) {
		flag, file := "--submitter-token-file", filepath.Join(dir, name)
		if name == Operator {
			flag = "--operator-token-file"
		}
		args, s.Tokens[name] = append(args, flag, file), rand.Text()
		if err := os.WriteFile(file, []byte(s.Tokens[name]+"\n"), 0o600); err != nil {
			return nil, err
		}
	}
	s.args = args
	return s, s.StartAgain()
}

// StartAgain is for a service that has stopped or was killed. It has the same flags and tokens.
func (s *Service) StartAgain() (err error) {
	isReady := func() error { return Answers(client.DefaultAddress) } // where there is never TLS
	s.Daemon, err = rig.StartDaemon(exec.Command(rig.Hardened, s.args...), isReady)
	return err
}

// Kill returns once the service has died of SIGKILL.
func (s *Service) Kill() {
	_ = s.Signal(os.Kill)
	s.Stop()
}

// Answers is nil once a service at the address has started.
func Answers(address string) error {
	c, err := client.New(address, "")
	if err != nil {
		return err
	}
	defer c.Close()
	err = c.Destroy(context.Background(), "none")
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status < http.StatusInternalServerError {
		return nil
	}
	return err
}
