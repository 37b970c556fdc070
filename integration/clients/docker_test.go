//go:build lane

package clients

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"slices"
	"strings"
	"sync"
	"testing"
)

const idleScript = "exec sleep infinity"

var startDocker = sync.OnceValue(func() error {
	if _, err := rig.StartDocker(); err != nil {
		return err
	}
	return rig.ImportImage(root, image)
})

// dockerRun takes options that are split at spaces.
func dockerRun(t *testing.T, runtime, options, script string) container {
	t.Helper()
	check.NoError(t, startDocker())
	name := check.UniqueName("c")
	t.Cleanup(func() { rig.Run("docker", "rm", "--force", name) })
	check.OK(t, rig.Run("docker", slices.Concat(
		[]string{"run", "--detach", "--name", name, "--runtime", runtime, "--volume", usr + ":/usr:ro"},
		strings.Fields(options), []string{image, "sh", "-ec", script})...))
	return container{name, []string{"docker", "exec", name}}
}

// newNetwork returns the option that joins it.
func newNetwork(t *testing.T) string {
	t.Helper()
	check.NoError(t, startDocker())
	name := check.UniqueName("network")
	check.OK(t, rig.Run("docker", "network", "create", name))
	t.Cleanup(func() { rig.Run("docker", "network", "rm", name) })
	return "--network " + name
}

func TestClientsOnTheDefaultBridge(t *testing.T) {
	testClients(t, func(runtime string) container { return dockerRun(t, runtime, "", idleScript) })
}

func TestClientsOnAUserDefinedNetwork(t *testing.T) {
	network := newNetwork(t)
	testClients(t, func(runtime string) container { return dockerRun(t, runtime, network, idleScript) })
}

func TestTheUsersOwnRootsStay(t *testing.T) {
	configureClients(t)
	check.Fails(t, dockerRun(t, "hardened", "", idleScript).fetch("curl", intranetHost), "self-signed certificate")
	const own = "/case/intranet.pem"
	for _, way := range []struct{ name, option, readers string }{
		{"SSL_CERT_FILE", "--env SSL_CERT_FILE=" + own, "curl urllib go"},
		{"SSL_CERT_DIR", "--env SSL_CERT_DIR=/case/roots", "curl urllib go"},
		{"CURL_CA_BUNDLE", "--env CURL_CA_BUNDLE=" + own, "curl requests"},
		{"REQUESTS_CA_BUNDLE", "--env REQUESTS_CA_BUNDLE=" + own, "requests"},
		{"NODE_EXTRA_CA_CERTS", "--env NODE_EXTRA_CA_CERTS=" + own, "node"},
		{"mounted", "--volume " + root + own + ":/etc/ssl/certs/ca-certificates.crt:ro --user nobody --read-only --tmpfs /tmp", "curl requests"},
	} {
		t.Run(way.name, func(t *testing.T) {
			gated, control := dockerRun(t, "hardened", way.option, idleScript), dockerRun(t, "runc", way.option, idleScript)
			for client := range strings.FieldsSeq(way.readers) {
				check.Prints(t, control.fetch(client, intranetHost), "hello")
				check.Prints(t, gated.fetch(client, intranetHost), "hello")
				check.Prints(t, gated.fetch(client, withStandIn), "hello")
			}
		})
	}
}

func TestAServiceAsComposeRunsIt(t *testing.T) {
	check.NodeConfig(t, serviceConfig)
	alias := newNetwork(t) + " --network-alias "
	dockerRun(t, "hardened", alias+"web --publish 127.0.0.1:8001:8000", webScript)
	dockerRun(t, "hardened", alias+"db", databaseScript)
	admin := dockerRun(t, "runc", alias+"admin --publish 127.0.0.1:8002:8000", webScript)
	testService(t, "127.0.0.1:8001", "127.0.0.1:8002", check.OK(t, admin.sh("hostname -i")))
}
