// Package lastingegress tests the way out of a lasting sandbox, through the service and the Go client.
package lastingegress

import (
	"context"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/integration/internal/served"
	"hardened/sandbox/client"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
)

const (
	caller = "alice"
	// node is the private host's own address, on its cable to the outside.
	node = "203.0.113.1"
	// streamPort of the outside echoes for as long as a connection lasts.
	streamPort = "9"
	// widePort is the service's on each of the node's addresses. On loopback it has 8080 too.
	widePort = "8443"
)

var (
	fixture rig.Fixture
	outside *rig.Outside
	service *served.Service
	// lastHeader is that of the last request to the outside's web server, which also sends it back.
	lastHeader atomic.Pointer[http.Header]
)

func TestMain(m *testing.M) {
	fixture = rig.SetUp()
	outside = fixture.Outside
	rig.OrExit(outside.ServeWeb(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lastHeader.Store(&r.Header)
		_, _ = io.Copy(io.Discard, r.Body) // or curl would stop sending at the answer
		_, key, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		_, _ = fmt.Fprint(w, "hello from ", r.Host, " key=", key, " org=", r.Header.Get("X-Org"))
	})))
	rig.OrExit(outside.Serve(streamPort, func(conn *net.TCPConn) { _, _ = io.Copy(conn, conn) }))
	var err error
	service, err = served.Start([]string{caller}, "--listen", "0.0.0.0:"+widePort)
	rig.OrExit(err)
	code := m.Run()
	service.Stop()
	os.Exit(code)
}

type sandbox struct {
	*client.Lasting
	t *testing.T
}

// configure gives the profile "test" some keys.
func configure(t *testing.T, keys string) {
	const head = "sandbox = { profiles = ['test'], warm = 0 }\n[profiles.test]\nextends = 'agent'\n" +
		"limits.memory = '256MiB'\ndetection.patterns = 100\nnetwork.roots = ['" + rig.WebRoot + "']\n"
	check.NodeConfig(t, head+keys)
}

func try(t *testing.T, spec client.Spec) (*client.Lasting, error) {
	c := check.Must(client.New(service.URL, service.Tokens[caller]))(t)
	t.Cleanup(c.Close)
	spec.Profile = "test"
	made, err := c.CreateLasting(t.Context(), spec)
	if err == nil {
		t.Cleanup(func() { _ = made.Kill(context.Background()) })
	}
	return made, err
}

// create returns a sandbox that has the probe, and the outside's root certificate, in its home.
func create(t *testing.T, spec client.Spec) sandbox {
	t.Helper()
	s := sandbox{check.Must(try(t, spec))(t), t}
	for name, source := range map[string]string{"probe": rig.Probe, "root.pem": rig.WebRoot} {
		file := check.Must(os.Open(source))(t)
		defer file.Close()
		check.Must(s.Write(t.Context(), name, file, 0o755))(t)
	}
	return s
}

func shell(script string) client.Command { return client.Command{Args: []string{"bash", "-c", script}} }

// sh returns all that a script prints.
func (s sandbox) sh(script string) string {
	result, err := s.Run(s.t.Context(), shell(script))
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(result.Stdout + result.Stderr)
}

// probes checks what the probe prints for each of some commands.
func (s sandbox) probes(want map[string]string) {
	s.t.Helper()
	for command, outcome := range want {
		check.Equal(s.t, command, s.sh("set -f; ./probe "+command), outcome)
	}
}

// denied checks that a denial is on record, with some words in its hint.
func (s sandbox) denied(what, hint string) {
	s.t.Helper()
	denials := check.Must(s.Report(s.t.Context()))(s.t).Denials
	for _, d := range denials {
		if strings.Contains(d.What, what) {
			check.Contains(s.t, d.Hint, hint)
			return
		}
	}
	s.t.Errorf("no denial of %q among %+v", what, denials)
}

func (s sandbox) gates() string { return rig.Run("pgrep", "-cf", "^hardenedd gate "+s.ID+"$").Stdout }

// echoOnNode listens on each of the node's addresses, and returns the port.
func echoOnNode(t *testing.T) string {
	listener := check.Must(net.Listen("tcp", ":0"))(t)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func hardened(args ...string) rig.Result { return rig.Run(rig.Hardened, args...) }
