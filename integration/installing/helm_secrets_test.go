//go:build lane

package installing

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
)

const (
	secretsDir  = "/etc/hardened/secrets"
	withSecret  = "--set=secretName=keys"
	secretsPods = "-n kube-system -l app.kubernetes.io/name=hardened-secrets"
	apiProfile  = "[profiles.api]\nnetwork.allow = ['api.example']\nnetwork.roots = ['" + rig.WebRoot + "']\n" +
		"[[profiles.api.credentials]]\nenv = 'API_TOKEN'\nfile = '" + secretsDir + "/api'\nhosts = ['api.example']\n"
)

func setSecret(t *testing.T, data string) {
	t.Helper()
	manifest := check.OK(t, rig.Kubectl("create secret generic keys -n kube-system --dry-run=client -o json "+data))
	check.OK(t, rig.Apply(manifest))
}

// serveAPI returns the Authorization header of each request that reaches the outside.
func serveAPI(t *testing.T) <-chan string {
	t.Helper()
	heard := make(chan string, 8)
	check.NoError(t, outside.ServeWeb(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { heard <- r.Header.Get("Authorization") })))
	return heard
}

// callAPI speaks TLS through the pod's nc, since busybox checks no certificate.
func callAPI(t *testing.T, pod, token string) {
	t.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(check.OK(t, rig.Kubectl("exec "+pod+" -- cat /dev/hardened/gate.pem"))))
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience())
	defer cancel()
	ours, theirs := net.Pipe()
	context.AfterFunc(ctx, func() { _ = ours.Close() })
	cmd := exec.CommandContext(ctx, "kubectl", "exec", "-i", pod, "--", "nc", "api.example", "443")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs, theirs, os.Stderr
	check.NoError(t, cmd.Start())
	go func() { _ = cmd.Wait() }()

	conn := tls.Client(ours, &tls.Config{ServerName: "api.example", RootCAs: roots})
	check.Must(fmt.Fprintf(conn, "GET / HTTP/1.1\r\nHost: api.example\r\nAuthorization: Bearer %s\r\nConnection: close\r\n\r\n", token))(t)
	if status := check.Must(bufio.NewReader(conn).ReadString('\n'))(t); !strings.Contains(status, " 200 ") {
		t.Fatalf("the answer is %q", status)
	}
}

func testSecrets(t *testing.T, heard <-chan string) {
	check.OK(t, rig.Apply(pod("default", "caller", "hardened-api")))
	awaitPod(t, "default", "caller")
	standIn := check.OK(t, rig.Kubectl("exec caller -- sh -c", "echo $API_TOKEN"))
	check.Contains(t, standIn, "hardened-")
	callAPI(t, "caller", standIn)
	check.Equal(t, "what the server heard", <-heard, "Bearer sesame-1")

	check.OK(t, rig.Kubectl("rollout status -n kube-system daemonset/hardened-secrets --timeout", rig.Patience().String()))
	check.NoError(t, os.WriteFile(secretsDir+"/own", []byte("mine"), 0o600))
	setSecret(t, "--from-literal=api=sesame-2")
	// A change to the pod makes the kubelet refresh its volumes now, and not in a minute.
	check.OK(t, rig.Kubectl("annotate pods "+secretsPods+" refresh=now"))
	check.Eventually(t, "sesame-2", func() string { return read(secretsDir + "/api") })
	callAPI(t, "caller", standIn)
	check.Equal(t, "what the server heard", <-heard, "Bearer sesame-2")
	check.Prints(t, rig.Run("ls", secretsDir), "api\nown")
	check.Prints(t, rig.Kubectl("get pods "+secretsPods+" -o jsonpath={.items[*].status.containerStatuses[*].restartCount}"), "0")

	logs := check.OK(t, rig.Kubectl("logs -n kube-system --all-containers --tail=-1 -l", "app.kubernetes.io/name in (hardened-secrets, hardened-installer)"))
	check.Contains(t, logs, "wrote "+secretsDir+"/api", "removed "+secretsDir+"/spare")
	check.Equal(t, "a value is in the logs", strings.Contains(logs, "sesame"), false)
}
