// Package gate tests egress by name and the credential broker, on the real kernel and with no engine.
// The probe makes each connection inside a container and hands it out, so that a test can speak on it.
package gate

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/fdpass"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

var (
	fixture rig.Fixture
	outside *rig.Outside
)

func TestMain(m *testing.M) {
	fixture = rig.SetUp()
	outside = fixture.Outside
	rig.OrExit(errors.Join(outside.ServeWeb(site()), outside.Serve(greeterPort, greet), outside.Serve(chatPort, chat)))
	os.Exit(m.Run())
}

// container is a running container on the LAN. Those of one test share its network namespace, as a pod's do.
type container struct {
	t           *testing.T
	runtime, id string
	etc         string // has its resolv.conf and hosts
}

type option func(*container, *specs.Spec)

func writing(name, content string) option {
	return func(c *container, _ *specs.Spec) {
		check.NoError(c.t, os.WriteFile(filepath.Join(c.etc, name), []byte(content), 0o644))
	}
}

func withEnv(env ...string) option {
	return func(_ *container, spec *specs.Spec) { spec.Process.Env = append(spec.Process.Env, env...) }
}

func underRunc(c *container, _ *specs.Spec) { c.runtime = rig.Runc }

// try starts a container whose profile is the given text, which follows [profiles.default].
func try(t *testing.T, profile string, options ...option) (*container, rig.Result) {
	t.Helper()
	c := &container{t: t, runtime: rig.Hardened, id: check.UniqueName("c"), etc: t.TempDir()}
	spec := rig.NewSpec(fixture.Root, "probe", "wait")
	rig.JoinNamespace(spec, specs.NetworkNamespace, fixture.LAN.Path)
	for _, option := range append([]option{writing("resolv.conf", "nameserver "+rig.Resolver), writing("hosts", "")}, options...) {
		option(c, spec)
	}
	for _, name := range []string{"resolv.conf", "hosts"} {
		if _, err := os.Stat(filepath.Join(c.etc, name)); err == nil {
			spec.Mounts = append(spec.Mounts, specs.Mount{Source: filepath.Join(c.etc, name), Destination: "/etc/" + name, Options: []string{"bind"}})
		}
	}
	check.NodeConfig(t, "[profiles.default]\n"+profile)
	t.Cleanup(func() { rig.Run(c.runtime, "delete", "--force", c.id) })
	return c, rig.Run(c.runtime, "run", "--detach", "--bundle", check.Must(rig.WriteBundle(spec))(t), c.id)
}

func start(t *testing.T, profile string, options ...option) *container {
	t.Helper()
	c, result := try(t, profile, options...)
	check.OK(t, result)
	return c
}

func (c *container) sh(script string) rig.Result {
	return rig.Run(c.runtime, "exec", c.id, "sh", "-c", script)
}

// probes checks what the probe prints for each of some commands.
func (c *container) probes(want map[string]string) {
	c.t.Helper()
	var script, outcomes []string
	for command, outcome := range want {
		script, outcomes = append(script, fmt.Sprintf("echo '%[1]s:' $(probe %[1]s)", strings.NewReplacer("[", `\[`).Replace(command))), append(outcomes, outcome)
	}
	for i, line := range strings.Split(check.OK(c.t, c.sh(strings.Join(script, "\n"))), "\n") {
		if !strings.HasSuffix(line, ": "+outcomes[i]) {
			c.t.Errorf("%s; want %s", line, outcomes[i])
		}
	}
}

// dial returns a connection that was made inside the container.
func (c *container) dial(address string, network ...string) (*net.TCPConn, error) {
	conns, err := c.handOut(append([]string{address}, network...))
	if err != nil {
		return nil, err
	}
	return conns[0], nil
}

func (c *container) dialMany(address string, count int) []*net.TCPConn {
	return check.Must(c.handOut([]string{address, "tcp", fmt.Sprint(count)}))(c.t)
}

func (c *container) handOut(args []string) (conns []*net.TCPConn, err error) {
	pair := check.Must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))(c.t)
	ours, theirs := os.NewFile(uintptr(pair[0]), "ours"), os.NewFile(uintptr(pair[1]), "theirs")
	defer ours.Close()
	defer theirs.Close()
	line := check.Must(net.FileConn(ours))(c.t).(*net.UnixConn)
	defer line.Close()
	cmd := exec.Command(c.runtime, append([]string{"exec", "--preserve-fds", "1", c.id, "probe", "dial"}, args...)...)
	cmd.ExtraFiles = []*os.File{theirs}
	ended := make(chan rig.Result, 1)
	go func() {
		ended <- rig.RunCmd(cmd)
		_ = line.CloseRead()
	}()
	for {
		_, fds, _ := fdpass.Receive(line, make([]byte, 1))
		if len(fds) == 0 {
			break
		}
		file := os.NewFile(uintptr(fds[0]), args[0])
		conn := check.Must(net.FileConn(file))(c.t)
		c.t.Cleanup(func() { _ = conn.Close() })
		check.NoError(c.t, errors.Join(file.Close(), conn.SetDeadline(time.Now().Add(rig.Patience()))))
		conns = append(conns, conn.(*net.TCPConn))
	}
	if result := <-ended; result.Stdout != "ok" {
		return nil, errors.New(result.Stdout + result.Stderr)
	}
	return conns, nil
}

// say sends some pieces one by one, closes its half, and returns all that comes back.
func (c *container) say(address string, pieces ...string) string {
	c.t.Helper()
	conn, err := c.dial(address)
	if err != nil {
		return err.Error()
	}
	for i, piece := range pieces {
		if i > 0 {
			time.Sleep(20 * time.Millisecond)
		}
		_, _ = io.WriteString(conn, piece)
	}
	_ = conn.CloseWrite()
	heard, _ := io.ReadAll(conn)
	return string(heard)
}

// roots are those that the container has been given, and the outside's own.
func (c *container) roots() *x509.CertPool {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(c.sh(`cat "$SSL_CERT_FILE"`).Stdout + "\n"))
	roots.AppendCertsFromPEM(check.Must(os.ReadFile(rig.WebRoot))(c.t))
	return roots
}

// client speaks HTTP/1.1, or HTTP/2 alone.
func (c *container) client(version int) *http.Client {
	transport := &http.Transport{
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			conn, err := c.dial(address)
			if err != nil {
				return nil, err
			}
			return conn, nil
		},
		TLSClientConfig: &tls.Config{RootCAs: c.roots()}, Protocols: new(http.Protocols), DisableCompression: true,
	}
	transport.Protocols.SetHTTP1(version == 1)
	transport.Protocols.SetHTTP2(version == 2)
	transport.Protocols.SetUnencryptedHTTP2(version == 2)
	return &http.Client{Transport: transport}
}

// fetch takes "METHOD URL [BODY]" and headers as "Name: value". It returns the status, the headers, the body and the trailers.
func fetch(client *http.Client, line string, headers ...string) string {
	words := append(strings.SplitN(line, " ", 3), "")
	request, err := http.NewRequest(words[0], words[1], strings.NewReader(words[2]))
	if err != nil {
		return err.Error()
	}
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else {
			request.Header.Add(name, value)
		}
	}
	response, err := client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return fmt.Sprintln(response.Proto, response.StatusCode, response.Header, string(body), response.Trailer, err)
}

func (c *container) denial(what string) record.Denial {
	c.t.Helper()
	denials := check.Verdict(c.t, c.id, record.Running).Denials
	i := slices.IndexFunc(denials, func(d record.Denial) bool { return strings.Contains(d.What, what) })
	if i < 0 {
		c.t.Fatalf("no denial of %q among %+v", what, denials)
	}
	return denials[i]
}

// gates returns the ids of the container's gate processes.
func (c *container) gates() []string {
	return strings.Fields(rig.Run("pgrep", "-f", "^hardenedd gate "+c.id+"$").Stdout)
}

func hardened(args ...string) rig.Result { return rig.Run(rig.Hardened, args...) }
