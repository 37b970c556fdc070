//go:build lane && agent

package e2b

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/integration/internal/served"
	"os"
	"strings"
	"testing"
)

// Only there do the clients speak HTTP/2.
func TestClientsOverTLS(t *testing.T) {
	chain, key := t.TempDir()+"/chain", t.TempDir()+"/key"
	check.OK(t, rig.Run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=service",
		"-addext", "subjectAltName=IP:127.0.0.1", "-out", chain, "-keyout", key))
	service := serve(t, "", "--tls-cert", chain, "--tls-key", key)
	service.URL = strings.Replace(service.URL, "http:", "https:", 1)
	for _, name := range []string{"commands", "files"} {
		t.Run(name, func(t *testing.T) { runScript(t, service, name+".test.js", "NODE_EXTRA_CA_CERTS="+chain) })
	}
}

func TestALargeFileTakesLittleMemory(t *testing.T) {
	service := serve(t, "")
	before := peakKiB(t, service)
	runScript(t, service, "large.test.js")
	after := peakKiB(t, service)
	t.Logf("the service's peak went from %d to %d KiB", before, after)
	if after-before > 32<<10 {
		t.Error("it has grown by more than 32 MiB")
	}
}

// peakKiB adds the most that the service has had in memory to that of its front.
func peakKiB(t *testing.T, service *served.Service) (total int) {
	t.Helper()
	root := fmt.Sprint(service.PID())
	front := check.OK(t, rig.Run("pgrep", "-P", root, "-f", "sandbox-front"))
	for _, pid := range []string{root, front} {
		_, line, _ := strings.Cut(string(check.Must(os.ReadFile("/proc/"+pid+"/status"))(t)), "VmHWM:")
		var peak int
		check.Must(fmt.Sscan(line, &peak))(t)
		total += peak
	}
	return total
}
