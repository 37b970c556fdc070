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
	"time"
)

// monitorTimeout is how long a gate waits for the next monitor. One of an earlier release would never come.
const monitorTimeout = time.Minute

// Run serves the descriptors that the monitor passed. It outlives that monitor for as long as it has connections,
// and then leaves, so that the next gate is of the release that is now installed.
func Run() error {
	line, err := fdpass.UnixConn(gateapi.LineFD)
	if err != nil {
		return errors.New("the gate is for the monitor's own use")
	}
	m := gateapi.NewMonitor()
	configs, err := connect(line, m)
	if err != nil {
		return err
	}
	var config gateapi.Config
	if err := configs.Decode(&config); err != nil {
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

	g := newGate(config, m, roots)
	if config.Egress.Route != nil {
		g.route = m
	}
	if err := g.takeSockets(config); err != nil {
		return err
	}
	configs.acknowledge()

	done, monitorGone := make(chan struct{}, 2), make(chan struct{})
	go func() {
		g.awaitRest(monitorGone)
		g.awaitIdle()
		_, _ = line.Write([]byte{1})
		done <- struct{}{}
	}()
	go func() {
		g.follow(configs)
		close(monitorGone)
		for configs, err := connect(line, m); err == nil; configs, err = connect(line, m) {
			g.follow(configs)
		}
		done <- struct{}{}
	}()
	<-done
	return nil
}

// configStream has one monitor's configs.
type configStream struct {
	*json.Decoder
	conn *net.UnixConn
}

func (s configStream) acknowledge() { _, _ = s.conn.Write([]byte{1}) }

// connect waits for the next monitor's sockets.
func connect(line *net.UnixConn, m *gateapi.Monitor) (configStream, error) {
	_ = line.SetReadDeadline(time.Now().Add(monitorTimeout))
	_, fds, err := fdpass.Receive(line, make([]byte, 1))
	if err != nil || len(fds) != 2 {
		return configStream{}, errors.Join(errors.New("there is no monitor"), err)
	}
	configs, configsErr := fdpass.UnixConn(fds[0])
	questions, questionsErr := fdpass.UnixConn(fds[1])
	if err := errors.Join(configsErr, questionsErr); err != nil {
		return configStream{}, err
	}
	m.Connect(questions)
	return configStream{json.NewDecoder(configs), configs}, nil
}

// follow applies a monitor's configs until that has gone.
func (g *gate) follow(configs configStream) {
	defer configs.conn.Close()
	for {
		var config gateapi.Config
		if configs.Decode(&config) != nil {
			return
		}
		if config.IsLast {
			g.drain()
		} else {
			g.reconfigure(config.Egress)
		}
		configs.acknowledge()
	}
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
