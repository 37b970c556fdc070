package sandbox

import (
	"context"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/sandbox/client"
	"hardened/sandbox/server"
	"testing"
)

// This program does not call server.Init.
func TestAGoProgramServesInItsOwnProcess(t *testing.T) {
	address := "unix:" + t.TempDir() + "/s"
	listening := check.Must(server.Listen(server.Options{Addresses: []string{address}}))(t)
	defer listening.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	s, ended := newService(t, ""), make(chan error)
	go func() { ended <- listening.Serve(ctx, s.Service) }()

	c := check.Must(client.New(address, ""))(t)
	defer c.Close()
	result := check.Must(c.Run(ctx, client.RunRequest{Command: []string{"echo", "hello"}}, client.Progress{}))(t)
	check.Equal(t, "the output", result.Stdout, "hello\n")
	check.Equal(t, "the fronts", rig.Run("pgrep", "-fx", "hardened-sandbox sandbox-front").Stdout, "")
	stop()
	check.NoError(t, <-ended)
}
