package gatehouse

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/hooks/internal/gateapi"
	"hardened/internal/layout"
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

// process is a running gate.
type process struct {
	cmd               *exec.Cmd
	orders, questions *net.UnixConn
}

// keepGate starts a gate at the container's first packet, and again at the next one if it dies. Meanwhile nothing passes by name.
func (g *Gatehouse) keepGate() {
	cgroup := gateCgroup{name: g.container.Token, programs: g.container.Programs}
	defer cgroup.remove()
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
		if time.Since(started) > longestPause {
			pause = shortestPause
		}
		select {
		case <-g.ctx.Done():
		case <-time.After(pause):
		}
	}
}

func (g *Gatehouse) runGate(cgroup *gateCgroup) error {
	p, err := g.launch()
	if err != nil {
		return err
	}
	defer p.hangUp()
	// It does nothing until it has its orders, so all its sockets are made in the cgroup.
	if err = cgroup.admit(p.cmd.Process.Pid); err == nil {
		err = g.install(p)
	}
	if err == nil {
		g.answerQuestions(p.questions)
	}
	_ = p.cmd.Process.Kill()
	g.mu.Lock()
	g.gate = nil
	g.mu.Unlock()
	return errors.Join(err, p.cmd.Wait())
}

func (g *Gatehouse) install(p *process) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.gate = p
	return p.order(gateapi.Orders{
		Egress: g.egress(), Names: g.names.NameService, NodeAddrs: nodeAddresses(), Authority: g.authority, SocketPairs: len(g.sockets.files) / 2,
	})
}

func (g *Gatehouse) launch() (_ *process, err error) {
	p := &process{cmd: exec.CommandContext(g.ctx, "/proc/self/exe", gateapi.Command, g.container.ID)}
	var orders, questions *os.File
	if p.orders, orders, err = socketPair(unix.SOCK_STREAM); err != nil {
		return nil, err
	}
	defer orders.Close()
	if p.questions, questions, err = socketPair(unix.SOCK_SEQPACKET); err != nil {
		return nil, errors.Join(err, p.orders.Close())
	}
	defer questions.Close()
	p.cmd.Args[0], p.cmd.Dir, p.cmd.Stderr = layout.MonitorProgram, "/", os.Stderr
	p.cmd.Env = []string{"GOMAXPROCS=1", fmt.Sprint("GOMEMLIMIT=", gateMemory*3/4)}
	p.cmd.ExtraFiles = append([]*os.File{orders, questions}, g.sockets.files...)
	p.cmd.SysProcAttr = &unix.SysProcAttr{Cloneflags: unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS, Setsid: true}
	if err = os.MkdirAll(layout.EmptyDir, 0o500); err == nil {
		err = inNetwork(g.network, p.cmd.Start)
	}
	if err != nil {
		p.hangUp()
		return nil, err
	}
	return p, nil
}

func (p *process) hangUp() { _, _ = p.orders.Close(), p.questions.Close() }

// order returns once the gate has obeyed.
func (p *process) order(orders gateapi.Orders) error {
	err := errors.Join(p.orders.SetDeadline(time.Now().Add(orderPatience)), json.NewEncoder(p.orders).Encode(orders))
	if err == nil {
		_, err = p.orders.Read(make([]byte, 1))
	}
	return err
}

func socketPair(kind int) (ours *net.UnixConn, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	theirs = os.NewFile(uintptr(fds[1]), "socket")
	if ours, err = gateapi.UnixConn(fds[0]); err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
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
