//go:build lane

package clients

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"strings"
	"testing"
)

// browse returns the index of packages, which needs the key, and all that Chromium has said.
func (c container) browse(home string) string {
	result := c.sh(`HOME=%s chromium --headless --no-sandbox \
		--disable-background-networking --disable-component-update \
		--host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE %[2]s' \
		--dump-dom https://x:$API_TOKEN@%[2]s/simple/`, home, keyedHost)
	return result.Stdout + result.Stderr
}

func TestChromiumTrustsTheGate(t *testing.T) {
	configureClients(t)
	c := dockerRun(t, "hardened", "", idleScript)
	const newHome = "$(mktemp -d)"
	t.Run("by its policy, in any home", func(t *testing.T) { check.Contains(t, c.browse(newHome), "greeter") })
	check.OK(t, c.sh("rm -f /etc/chromium/policies/managed/*"))
	t.Run("by NSS, with no policy", func(t *testing.T) { check.Contains(t, c.browse("$HOME"), "greeter") })
	t.Run("and with neither, why says so", func(t *testing.T) {
		check.Contains(t, c.browse(newHome), "ERR_CERT_AUTHORITY_INVALID")
		check.Contains(t, rig.Run(rig.Hardened, "why", c.name).Stdout, "hung up at the gate's certificate")
	})
}

func TestEachClientsRejectionIsExplained(t *testing.T) {
	configureClients(t)
	for client, script := range map[string]string{
		"curl": "curl --capath /none --cacert /case/outside.pem https://" + keyedHost,
		"node": "NODE_EXTRA_CA_CERTS= SSL_CERT_FILE=/case/outside.pem SSL_CERT_DIR=/none " +
			"node --use-openssl-ca /case/fetch.mjs https://" + keyedHost,
		"git-https": "GIT_SSL_CAINFO=/case/outside.pem GIT_SSL_CAPATH=/case/roots git ls-remote https://" + keyedHost,
	} {
		t.Run(client, func(t *testing.T) {
			c := dockerRun(t, "hardened", "", idleScript)
			check.Fails(t, c.sh("%s", script), "certificate")
			why := func() string { return rig.Run(rig.Hardened, "why", c.name).Stdout }
			check.Eventually(t, "hung up at the gate's certificate", why)
		})
	}
}

func TestOpenSSLFindsTheGateInAFolderOfRoots(t *testing.T) {
	configureClients(t)
	c := dockerRun(t, "hardened", "", idleScript)
	answer := c.sh("curl --cacert /case/outside.pem --capath /etc/ssl/certs https://%s", keyedHost)
	check.Prints(t, answer, "wrong key")
}

// The image is as Debian's slim one: it has apt and no store. The scripts are those that the packages run.
func TestAStoreThatIsInstalledAfterTheStart(t *testing.T) {
	configureClients(t)
	check.NoError(t, startDocker())
	slim, name := t.TempDir()+"/root", check.UniqueName("slim")
	check.OK(t, rig.Run("sh", "-ec", `cp -a "$0" "$1"; rm -r "$1"/etc/ssl/certs/*`, root, slim))
	check.NoError(t, rig.ImportImage(slim, "localhost/"+name))
	args := []string{"run", "--detach", "--name", name, "--runtime", "hardened"}
	for folder := range strings.FieldsSeq("bin sbin lib lib64 share") {
		args = append(args, "--volume", usr+"/"+folder+":/usr/"+folder+":ro")
	}
	t.Cleanup(func() { rig.Run("docker", "rm", "--force", name) })
	check.OK(t, rig.Run("docker", append(args, "localhost/"+name, "sleep", "infinity")...))
	c := container{name, []string{"docker", "exec", name}}

	check.OK(t, c.sh(`update-ca-certificates --fresh; mkdir -p /etc/ssl/certs/java
		find /etc/ssl/certs -name '*.pem' -printf '+%%p\n' |
			java -jar /usr/share/ca-certificates-java/ca-certificates-java.jar -storepass changeit`))
	for range 2 {
		for _, client := range []string{"curl", "java"} {
			check.Prints(t, c.sh("env -i sh -eu /case/client.sh %s %s", client, withStandIn), "hello")
		}
		check.OK(t, rig.Run("docker", "restart", "-t", "0", name))
	}
}

func TestACloneCanBeFetchedAfterARestart(t *testing.T) {
	configureClients(t)
	c := dockerRun(t, "hardened", "", idleScript)
	check.OK(t, c.sh("git clone https://x:$API_TOKEN@%s/git/project.git /srv/work", keyedHost))
	for _, restart := range []string{"docker restart -t 0 $0", "docker kill $0; docker wait $0; docker start $0"} {
		check.OK(t, rig.Run("sh", "-ec", restart, c.name))
		check.OK(t, c.sh("git -C /srv/work fetch"))
	}
	check.Equal(t, "denials", len(check.Verdict(t, c.name, record.Running).Denials), 0)
}
