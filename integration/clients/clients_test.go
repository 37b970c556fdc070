//go:build lane

package clients

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	noSuchName   = "Name or service not known"
	notPermitted = "Operation not permitted"
	// libcurl hides the errno, but has other words for a time-out.
	notConnected = "Could not connect to server"
)

// clients are the cases of client.sh, with their words for a name and for an address that are not allowed.
var clients = []struct {
	name, byName, byAddress string
	speaksHTTPS             bool
}{
	{"curl", "Could not resolve host", notConnected, true},
	{"git-https", "Could not resolve host", notConnected, true},
	{"git-ssh", noSuchName, notPermitted, false},
	{"urllib", noSuchName, notPermitted, true},
	{"requests", noSuchName, notPermitted, true},
	{"node", "ENOTFOUND", "EPERM", true},
	{"java", "UnresolvedAddressException", notPermitted, true},
	{"go", "no such host", "operation not permitted", true},
	{"apt", "Could not resolve", notPermitted, true},
	{"psql", noSuchName, notPermitted, false},
}

func configureClients(t *testing.T) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "key")
	check.NoError(t, os.WriteFile(file, []byte(realKey), 0o600))
	check.NodeConfig(t, fmt.Sprintf(`[profiles.default]
		network.allow = ["%[1]s", "%[1]s:22", "%[1]s:5432", %[2]q, %[3]q]
		network.roots = [%[4]q]
		credentials = [{ env = "API_TOKEN", file = %[5]q, hosts = [%[2]q] }]`, allowedHost, keyedHost, intranetHost, rig.WebRoot, file))
}

// fetch takes a host, and a key after it if there is one. The container's shell expands them.
func (c container) fetch(client, target string) rig.Result {
	return c.sh("sh -eu /case/client.sh %s %s", client, target)
}

const withStandIn = keyedHost + " $API_TOKEN"

// testClients takes a way to start an idle container under a runtime.
func testClients(t *testing.T, start func(runtime string) container) {
	configureClients(t)
	gated, control := start("hardened"), start("runc")
	environment := check.OK(t, gated.sh("env; tr '\\0' '\\n' </proc/1/environ"))
	if strings.Contains(environment, realKey) || strings.Contains(strings.ToLower(environment), "proxy") {
		t.Errorf("the real key or a proxy is in the environment:\n%s", environment)
	}
	check.Fails(t, control.fetch("curl", keyedHost+" "+check.OK(t, gated.sh("echo $API_TOKEN"))), "401")

	for _, client := range clients {
		t.Run(client.name, func(t *testing.T) {
			check.Prints(t, gated.fetch(client.name, allowedHost), "hello")
			check.Prints(t, control.fetch(client.name, otherHost), "hello")
			check.Fails(t, gated.fetch(client.name, otherHost), client.byName)
			check.Fails(t, gated.fetch(client.name, rig.Other4), client.byAddress)
			if client.speaksHTTPS {
				check.Prints(t, gated.fetch(client.name, withStandIn), "hello")
			}
		})
	}
	t.Run("no-variables", func(t *testing.T) {
		for _, client := range []string{"curl", "java"} {
			check.Prints(t, gated.sh("env -i sh -eu /case/client.sh %s %s", client, withStandIn), "hello")
		}
	})

	// What a client tries on its way to an allowed host must not send the user after a denial.
	var report strings.Builder
	for _, denial := range check.Verdict(t, gated.name, record.Running).Denials {
		fmt.Fprintln(&report, denial.What)
		if strings.Contains(denial.What, allowedHost) || strings.Contains(denial.What, keyedHost) || strings.Contains(denial.What, ".local") {
			t.Errorf("a needless denial: %+v", denial)
		}
	}
	t.Logf("denied:\n%s", &report)
	check.Contains(t, report.String(), otherHost, rig.Other4)
}
