package policy

import (
	"context"
	"crypto/tls"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/fdpass"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/sys/unix"
)

func (t trial) mayConnect() bool {
	write(t.T, t.root+"/etc/hosts", "127.0.0.1 localhost\n", 0o644)
	host, port, _ := net.SplitHostPort(t.Subject)
	outcome := t.outcome("connect", "tcp", t.Subject)
	isCut := outcome == "EOF" || outcome == "ECONNRESET" || outcome == "EPIPE"
	switch {
	case outcome == "ECONNREFUSED" && (host == "localhost" || net.ParseIP(host).IsLoopback()): // nothing listens there
		return true
	case isCut && port == "443": // the gate takes only what names its host
		return t.status(http.MethodGet, "https://"+t.Subject) != 0
	case isCut, strings.HasSuffix(outcome, "operation not permitted"): // the second is a look-up's error
		return false
	}
	return t.is(outcome, "ok", "EPERM", "NXDOMAIN", "killed")
}

// status makes a request on a connection from inside a container. It is zero if there is no answer.
func (t trial) status(method, target string) int {
	transport := &http.Transport{
		DialContext:     func(_ context.Context, _, address string) (net.Conn, error) { return t.dial(address) },
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, // the peer is the gate, or the test's own server
	}
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport, Timeout: rig.Patience()}).Do(check.Must(http.NewRequest(method, target, nil))(t))
	if err != nil {
		t.Log(err)
		return 0
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		check.Equal(t, "status", response.StatusCode, http.StatusForbidden)
	}
	return response.StatusCode
}

// dial has the probe connect and hand the connection out. Its container lasts, since the gate ends with it.
func (t trial) dial(address string) (net.Conn, error) {
	pair := check.Must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))(t)
	ours, theirs := os.NewFile(uintptr(pair[0]), "ours"), os.NewFile(uintptr(pair[1]), "theirs")
	defer ours.Close()
	defer theirs.Close()
	cmd := exec.Command(rig.Hardened, "exec", "--preserve-fds", "1", t.start(), t.first, "dial", address)
	cmd.ExtraFiles = []*os.File{theirs}
	if outcome := check.OK(t, rig.RunCmd(cmd)); outcome != "ok" {
		return nil, &net.AddrError{Err: outcome, Addr: address}
	}
	line := check.Must(net.FileConn(ours))(t)
	defer line.Close()
	_, fds, err := fdpass.Receive(line.(*net.UnixConn), make([]byte, 1))
	check.NoError(t, err)
	file := os.NewFile(uintptr(fds[0]), address)
	defer file.Close()
	return net.FileConn(file)
}
