package gate

import (
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/internal/jail"
	"hardened/policy"
	"io"
	"log"
	"net"
	"os"
)

// Run serves the descriptors that the monitor passed, until the monitor hangs up.
func Run() error {
	orderLine, ordersErr := gateapi.UnixConn(gateapi.OrdersFD)
	questionLine, questionsErr := gateapi.UnixConn(gateapi.QuestionsFD)
	if errors.Join(ordersErr, questionsErr) != nil {
		return errors.New("the gate is for the monitor's own use")
	}
	var orders gateapi.Orders
	decoder := json.NewDecoder(orderLine)
	if err := decoder.Decode(&orders); err != nil {
		return err
	}
	roots, err := loadRoots(orders.Egress)
	if err != nil {
		return err
	}
	if err := jail.Enter(true); err != nil {
		return fmt.Errorf("confine the gate: %w", err)
	}
	log.SetOutput(io.Discard) // net/http would quote traffic there

	g := newGate(orders, gateapi.NewMonitor(questionLine), roots)
	for pair := range orders.SocketPairs {
		if err := g.listen(gateapi.FirstSocketFD + 2*pair); err != nil {
			return err
		}
	}
	for {
		var later gateapi.Orders
		if _, err = orderLine.Write([]byte{1}); err == nil {
			err = decoder.Decode(&later)
		}
		if err != nil {
			return nil //nolint:nilerr // the monitor has let go
		}
		if later.IsLast {
			g.drain()
		} else {
			g.obey(later.Egress)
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
	for _, file := range egress.Roots {
		if content, _ := os.ReadFile(file); !roots.AppendCertsFromPEM(content) {
			return nil, fmt.Errorf("network.roots: %s has no certificate", file)
		}
	}
	return roots, nil
}
