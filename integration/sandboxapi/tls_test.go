package sandboxapi

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/integration/internal/served"
	"hardened/sandbox/client"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// newCertificate makes one for loopback that signs itself, and adds it to the roots.
func newCertificate(t *testing.T, roots *x509.CertPool, name string) (chain, key []byte) {
	t.Helper()
	private := check.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{{127, 0, 0, 1}}, NotAfter: time.Now().Add(time.Hour),
	}
	signed := check.Must(x509.CreateCertificate(rand.Reader, template, template, private.Public(), private))(t)
	chain = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	roots.AppendCertsFromPEM(chain)
	return chain, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: check.Must(x509.MarshalPKCS8PrivateKey(private))(t)})
}

func TestTLSFollowsItsFilesWithNoOutage(t *testing.T) {
	dir, roots := t.TempDir(), x509.NewCertPool()
	write := func(name string, content []byte) { check.NoError(t, os.WriteFile(dir+name, content, 0o600)) }
	chain, key := newCertificate(t, roots, "first")
	write("/chain", chain)
	write("/key", key)
	replaceService(t, "--tls-cert", dir+"/chain", "--tls-key", dir+"/key")
	const address = "https://127.0.0.1:8080"
	check.Contains(t, string(service.LogTail()), "Listening on "+address)

	ask := func(request *http.Request) *http.Response {
		transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
		t.Cleanup(transport.CloseIdleConnections)
		request.URL.Scheme = "https"
		response := check.Must(transport.RoundTrip(request))(t)
		check.Equal(t, "the answer", response.Proto+" "+response.Status, "HTTP/2.0 200 OK")
		return response
	}
	shown := func() string {
		response := ask(newRequest(t, alice, "GET /v1/runs", nil))
		defer response.Body.Close()
		return response.TLS.PeerCertificates[0].Subject.CommonName
	}
	check.Equal(t, "the certificate", shown(), "first")
	large := object{"command": []string{"wc", "-c"}, "stdin": strings.Repeat("x", 4<<20)}
	response := ask(streamed.request(t, alice, "", large))
	defer response.Body.Close()
	check.Equal(t, "the count", streamed.read(response, nil).streamed, "4194304\n")
	check.NoError(t, served.Answers(client.DefaultAddress)) // the socket has no TLS

	chain, key = newCertificate(t, roots, "second")
	write("/chain", chain)
	check.Eventually(t, "goes on with the last good certificate", func() string {
		check.Equal(t, "the certificate", shown(), "first")
		return string(service.LogTail())
	})
	dead := frontProc(t)
	check.OK(t, rig.Run("kill", "-9", strings.TrimPrefix(dead, "/proc/")))
	check.Eventually(t, "another takes its place", func() string { return string(service.LogTail()) })
	check.Equal(t, "that of a new front", shown(), "first")
	write("/key", key)
	check.Eventually(t, "second", shown)
}

func TestServeRefusesBadTLSAndWarnsOfNone(t *testing.T) {
	dir := t.TempDir()
	chain, key := newCertificate(t, x509.NewCertPool(), "one")
	_, other := newCertificate(t, x509.NewCertPool(), "other")
	for name, content := range map[string][]byte{"/chain": chain, "/key": key, "/other": other} {
		check.NoError(t, os.WriteFile(dir+name, content, 0o600))
	}
	for why, args := range map[string][]string{
		"needs both":            {"--tls-cert", dir + "/chain"},
		"does not match":        {"--tls-cert", dir + "/chain", "--tls-key", dir + "/other"},
		"is for TCP addresses":  {"--tls-cert", dir + "/chain", "--tls-key", dir + "/key", "--listen", "unix:" + dir + "/s"},
		"tokens cannot be read": {"--submitter-token-dir", dir + "/none"},
		"from 1 to 65536":       {"--streams-each", "65537"},
	} {
		check.Fails(t, rig.Run(rig.Hardened, append([]string{"sandbox", "serve"}, args...)...), why)
	}

	serve := exec.Command(rig.Hardened, "sandbox", "serve", "--listen", "0.0.0.0:8082", "--listen", ":8083",
		"--submitter-token-dir", t.TempDir(), "--streams-each", "65536")
	open := check.Must(rig.StartDaemon(serve, func() error { return served.Answers("http://127.0.0.1:8082") }))(t)
	open.Stop()
	log := string(open.LogTail())
	check.Contains(t, log, "0.0.0.0:8082 is beyond loopback")
	check.Equal(t, "whether it warns of loopback", strings.Contains(log, ":8083 is beyond"), false)
}
