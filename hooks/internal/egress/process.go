package egress

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/internal/jail"
	"hardened/internal/linux"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

const (
	orderPatience = 20 * time.Second
	shortestPause = 100 * time.Millisecond
	longestPause  = 10 * time.Second
)

// gateMemory follows the container's cap, so that a small container cannot make the node hold much. With the default
// cap there is room for all of a gate's limits at once. Most of that is for HTTP/2, where net/http takes up to
// 512 KiB for each upload and keeps several copies of each header.
func (g *Controller) gateMemory() int64 {
	const least, most = 256 << 20, 1 << 30
	return min(max(2*g.container.Memory, least), most)
}

// busyItem is with the keeper while a gate has connections, so that the next monitor can say why they were reset.
const busyItem = "busy"

// process is a running gate.
type process struct {
	cmd               *exec.Cmd
	orders, questions *net.UnixConn
}

// keepGate starts a gate at the container's first packet, and again at the next one if it dies. Meanwhile nothing passes by name.
func (g *Controller) keepGate() {
	cgroup := jail.Cgroup{Name: g.container.Token, Memory: g.gateMemory(), Filter: g.container.Programs.ConfineGate}
	defer cgroup.Remove()
	if _, wasBusy := g.container.Saved.Take(busyItem, nil); wasBusy {
		g.container.Saved.Drop(busyItem)
		g.container.Refused(gateapi.Refusal{Cause: gateapi.GateEnded, Detail: "the monitor died or was replaced"})
	}
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		err := g.sockets.awaitTraffic(g.ctx)
		started := time.Now()
		if err == nil {
			err = g.runGate(&cgroup)
		}
		if g.ctx.Err() != nil {
			return
		}
		logrus.Errorf("the gate of %s: %v", g.container.ID, err)
		g.container.Note(fmt.Sprintf("the gate ended, and is started again at the next packet: %v", err))
		g.container.Refused(gateapi.Refusal{Cause: gateapi.GateEnded, Detail: fmt.Sprint(err)})
		if time.Since(started) > longestPause {
			pause = shortestPause
		}
		select {
		case <-g.ctx.Done():
		case <-time.After(pause):
		}
	}
}

func (g *Controller) runGate(cgroup *jail.Cgroup) error {
	kills := cgroup.MemoryKills()
	p, err := g.startGate(cgroup)
	if p == nil {
		return err
	}
	defer p.hangUp()
	if err == nil {
		g.answerQuestions(p.questions)
		g.setBusy(false)
	}
	_ = p.cmd.Process.Kill()
	g.mu.Lock()
	g.gate = nil
	g.mu.Unlock()
	err = errors.Join(err, p.cmd.Wait())
	if cgroup.MemoryKills() > kills {
		return fmt.Errorf("it was killed for holding more than %d MiB", g.gateMemory()>>20)
	}
	return err
}

// startGate returns a process if one was started, even with an error. It holds the lock throughout,
// so that a container which ends at once still has its bytes delivered.
func (g *Controller) startGate(cgroup *jail.Cgroup) (*process, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	p, err := g.launch()
	if err != nil {
		return nil, err
	}
	// It does nothing until it has its orders, so all its sockets are made in the cgroup.
	if err := cgroup.Admit(p.cmd.Process.Pid); err != nil {
		return p, err
	}
	g.gate = p
	return p, p.order(gateapi.Orders{
		Egress: g.egress(), Names: g.names.NameService, NodeAddrs: nodeAddresses(), Authority: g.authority, SocketPairs: len(g.sockets.files) / 2,
	}, orderPatience)
}

func (g *Controller) setBusy(isBusy bool) {
	if isBusy == g.isBusy {
		return
	}
	g.isBusy = isBusy
	if isBusy {
		g.container.Saved.Put(busyItem, nil)
	} else {
		g.container.Saved.Drop(busyItem)
	}
}

func (g *Controller) launch() (_ *process, err error) {
	p := &process{cmd: exec.CommandContext(g.ctx, "/proc/self/exe", gateapi.Command, g.container.ID)}
	var orders, questions *os.File
	if p.orders, orders, err = gateapi.SocketPair(unix.SOCK_STREAM); err != nil {
		return nil, err
	}
	defer orders.Close()
	if p.questions, questions, err = gateapi.SocketPair(unix.SOCK_SEQPACKET); err != nil {
		return nil, errors.Join(err, p.orders.Close())
	}
	defer questions.Close()
	p.cmd.ExtraFiles = append([]*os.File{orders, questions}, g.sockets.files...)
	if err = jail.Prepare(p.cmd, g.gateMemory()); err == nil {
		err = linux.InNetwork(g.network, p.cmd.Start)
	}
	if err != nil {
		p.hangUp()
		return nil, err
	}
	return p, nil
}

func (p *process) hangUp() { _, _ = p.orders.Close(), p.questions.Close() }

// order returns once the gate has obeyed.
func (p *process) order(orders gateapi.Orders, timeout time.Duration) error {
	err := errors.Join(p.orders.SetDeadline(time.Now().Add(timeout)), json.NewEncoder(p.orders).Encode(orders))
	if err == nil {
		_, err = p.orders.Read(make([]byte, 1))
	}
	return err
}

func nodeAddresses() (addresses []netip.Addr) {
	all, _ := net.InterfaceAddrs()
	for _, address := range all {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			addresses = append(addresses, prefix.Addr())
		}
	}
	return addresses
}

// closeWith closes a connection when a context ends, or at the latest when the returned function is called.
func closeWith(ctx context.Context, conn net.Conn) func() {
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	return func() { stop(); _ = conn.Close() }
}
