//go:build lane

package e2b

import "testing"

func TestClients(t *testing.T) {
	service := serve(t, "")
	for _, name := range []string{"keys"} {
		t.Run(name, func(t *testing.T) { runScript(t, service, name+".test.js") })
	}
}
