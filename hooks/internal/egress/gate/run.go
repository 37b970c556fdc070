package gate

import (
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/internal/jail"
	"hardened/internal/fdpass"
	"hardened/policy"
	"io"
	"log"
	"net"
	"os"
)

// Run serves the descriptors that the monitor passed, until the monitor hangs up.
func Run() error {
	configConn, configErr := fdpass.UnixConn(gateapi.ConfigFD)
	questionConn, questionsErr := fdpass.UnixConn(gateapi.QuestionsFD)
	if errors.Join(configErr, questionsErr) != nil {
		return errors.New("the gate is for the monitor's own use")
	}
	var config gateapi.Config
	decoder := json.NewDecoder(configConn)
	if err := decoder.Decode(&config); err != nil {
		return err
	}
	roots, err := loadRoots(config.Egress)
	if err != nil {
		return err
	}
	if err := jail.Enter(true); err != nil {
		return fmt.Errorf("confine the gate: %w", err)
	}
	log.SetOutput(io.Discard) // net/http would quote traffic there

	g := newGate(config, gateapi.NewMonitor(questionConn), roots)
	for pair := range config.SocketPairs {
		if err := g.listen(gateapi.FirstSocketFD + 2*pair); err != nil {
			return err
		}
	}
	for {
		var later gateapi.Config
		_, err = configConn.Write([]byte{1})
		if err == nil {
			err = decoder.Decode(&later)
		}
		if err != nil {
			return nil //nolint:nilerr // the monitor has let go
		}
		if later.IsLast {
			g.drain()
		} else {
			g.reconfigure(later.Egress)
		}
	}
}

func (g *gate) listen(firstFD int) error {
	stream, datagrams := os.NewFile(uintptr(firstFD), "tcp"), os.NewFile(uintptr(firstFD+1), "udp")
	defer stream.Close()
	defer datagrams.Close()
	listener, listenerErr := net.FileListener(stream)
	queries, queriesErr := net.FilePacketConn(datagrams)
	if err := errors.Join(listenerErr, queriesErr); err != nil {
		return err
	}
	g.clients.listeners = append(g.clients.listeners, listener.(*net.TCPListener))
	go g.acceptConnections(listener.(*net.TCPListener))
	go g.answerDatagrams(queries)
	return nil
}

// loadRoots spares a gate that verifies no server the memory.
func loadRoots(egress policy.Egress) (*x509.CertPool, error) {
	if len(egress.Inspected()) == 0 {
		return x509.NewCertPool(), nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	return roots, gateapi.AddRoots(roots, egress)
}
