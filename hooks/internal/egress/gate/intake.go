package gate

import (
	"errors"
	"hardened/hooks/internal/egress/gateapi"
	"net"
	"os"
	"sync"
	"time"
)

// intake is the sockets on which the container reaches the gate. Each has a loop that ends at its deadline.
type intake struct {
	sockets []interface{ SetDeadline(time.Time) error }
	loops   []func()
	running sync.WaitGroup
}

// takeSockets takes over the descriptors that follow the monitor's line.
func (g *gate) takeSockets(config gateapi.Config) error {
	in := &g.intake
	for i := range 2*config.SocketPairs + config.SYNSockets {
		file := os.NewFile(uintptr(gateapi.FirstSocketFD+i), "socket")
		var err error
		if i < 2*config.SocketPairs && i%2 == 0 {
			err = g.takeListener(file)
		} else {
			err = g.takePacketSocket(file)
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	in.resume()
	return nil
}

func (g *gate) takeListener(file *os.File) error {
	socket, err := net.FileListener(file)
	if err != nil {
		return err
	}
	listener := socket.(*net.TCPListener)
	g.clients.listeners = append(g.clients.listeners, listener)
	g.intake.sockets = append(g.intake.sockets, listener)
	g.intake.loops = append(g.intake.loops, func() { g.acceptConnections(listener) })
	return nil
}

func (g *gate) takePacketSocket(file *os.File) error {
	socket, err := net.FilePacketConn(file)
	if err != nil {
		return err
	}
	loop := func() { g.answerDatagrams(socket) }
	if raw, isRaw := socket.(*net.IPConn); isRaw {
		loop = func() { g.screenSYNs(raw) }
	}
	g.intake.sockets = append(g.intake.sockets, socket)
	g.intake.loops = append(g.intake.loops, loop)
	return nil
}

func (in *intake) resume() {
	in.setDeadline(time.Time{})
	for _, loop := range in.loops {
		in.running.Go(loop)
	}
}

// pause leaves whatever comes next in the sockets' queues.
func (in *intake) pause() {
	in.setDeadline(time.Unix(1, 0))
	in.running.Wait()
}

func (in *intake) setDeadline(deadline time.Time) {
	for _, socket := range in.sockets {
		if packets, ok := socket.(net.PacketConn); ok {
			_ = packets.SetReadDeadline(deadline) // answers that are under way must still go out
		} else {
			_ = socket.SetDeadline(deadline)
		}
	}
}

// awaitIdle returns at a moment when the gate can end with nothing lost. It has then stopped taking anything in.
func (g *gate) awaitIdle() {
	const interval = 100 * time.Millisecond
	for ; ; time.Sleep(interval) {
		if !g.isIdle() {
			continue
		}
		g.intake.pause()
		if g.isIdle() {
			return
		}
		g.intake.resume()
	}
}

func (g *gate) isIdle() bool {
	g.clients.mu.Lock()
	defer g.clients.mu.Unlock()
	return len(g.clients.open) == 0 && len(g.queries) == 0 && g.arrivals.isEmpty()
}
