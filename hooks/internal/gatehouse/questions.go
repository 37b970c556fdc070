package gatehouse

import (
	"encoding/json"
	"errors"
	"fmt"
	"hardened/hooks/internal/gateapi"
	"hardened/internal/fdpass"
	"hardened/policy"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

const nodeDialPatience = 30 * time.Second

// answerQuestions serves a gate until it ends. It trusts the gate with nothing that is not its own container's.
func (g *Gatehouse) answerQuestions(gate *net.UnixConn) {
	defer closeWith(g.ctx, gate)()
	carried := make(chan struct{}, 2*gateapi.MaxConnections)
	for buffer := make([]byte, gateapi.MaxMessageSize); ; {
		var question gateapi.Question
		size, err := gate.Read(buffer)
		if err != nil || json.Unmarshal(buffer[:size], &question) != nil {
			return
		}
		var (
			answer gateapi.Answer
			files  []*os.File
		)
		if question.NodeServer != "" {
			files, err = g.leadToNode(question.NodeServer, carried)
		} else {
			answer, err = g.answer(question)
		}
		if err != nil {
			answer = gateapi.Answer{Error: err.Error()}
		}
		message, _ := json.Marshal(answer)
		err = fdpass.Send(gate, message, files...)
		for _, file := range files {
			_ = file.Close()
		}
		if err != nil {
			return
		}
	}
}

func (g *Gatehouse) answer(question gateapi.Question) (answer gateapi.Answer, err error) {
	switch {
	case question.Caller.IsValid():
		answer.Origin, err = g.container.Attachment.Origin(question.Caller)
		answer.Hosts = g.HostsAt(answer.Origin.Addr())
	case question.StandInFor != "":
		var host policy.Host
		if host, err = policy.ParseHost(string(question.StandInFor)); err == nil {
			answer.IPv4, answer.IPv6 = g.standIns.assign(host)
		}
	case question.Refusal != nil:
		g.container.Refused(*question.Refusal)
	case slices.Contains(g.container.Egress.SecretFiles(), question.Secret):
		if answer.Secret, err = readSecret(question.Secret); err != nil {
			g.complaints.Do(func() { logrus.Errorf("the gate of %s: %v", g.container.ID, err) })
		}
	default:
		err = errors.New("not a question that this gate may ask")
	}
	return answer, err
}

// leadToNode carries a gate's bytes to a server of the operator's. Handing over a socket of the node's would let the gate connect it anywhere.
func (g *Gatehouse) leadToNode(address string, carried chan struct{}) ([]*os.File, error) {
	if !slices.Contains(g.container.Egress.NodeServers(), address) || len(carried) == cap(carried) {
		return nil, errors.New("not a server of this profile's, or too many connections to them")
	}
	gate, theirs, err := socketPair(unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	carried <- struct{}{}
	g.running.Go(func() {
		defer func() { <-carried }()
		defer closeWith(g.ctx, gate)()
		dialer := net.Dialer{Timeout: nodeDialPatience, Control: refuseForbidden}
		server, err := dialer.DialContext(g.ctx, "tcp", address)
		if err != nil {
			g.complaints.Do(func() { logrus.Errorf("the gate of %s: %v", g.container.ID, err) })
			return
		}
		defer closeWith(g.ctx, server)()
		carry(gate, server.(*net.TCPConn))
	})
	return []*os.File{theirs}, nil
}

func refuseForbidden(_, address string, _ syscall.RawConn) error {
	if peer, err := netip.ParseAddrPort(address); err != nil || policy.IsForbidden(peer.Addr()) {
		return fmt.Errorf("no rule can allow %s", address)
	}
	return nil
}

type halfCloser interface {
	net.Conn
	CloseWrite() error
}

func carry(a, b halfCloser) {
	var directions sync.WaitGroup
	for _, ends := range [][2]halfCloser{{a, b}, {b, a}} {
		directions.Go(func() {
			if _, err := io.Copy(ends[0], ends[1]); err == nil {
				_ = ends[0].CloseWrite()
			} else {
				_, _ = a.Close(), b.Close()
			}
		})
	}
	directions.Wait()
}
