package egress

import (
	"encoding/json"
	"errors"
	"fmt"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/internal/jail"
	"hardened/internal/fdpass"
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
	configureTimeout = 20 * time.Second
	shortestPause    = 100 * time.Millisecond
	longestPause     = 10 * time.Second
)

// gateMemory follows the container's limit, so that a small container cannot make the node hold much. With the
// default limit there is room for all of a gate's limits at once. Most of that is for HTTP/2, where net/http takes
// up to 512 KiB for each upload and keeps several copies of each header.
func (c *Controller) gateMemory() int64 {
	const least, most = 256 << 20, 1 << 30
	return min(max(2*c.container.Memory, least), most)
}

// busyItem is with the keeper while a gate has connections, so that the next monitor can say why they were reset.
const busyItem = "busy"

// process is a running gate.
type process struct {
	cmd               *exec.Cmd
	config, questions *net.UnixConn
}

// superviseGate starts a gate at the container's first packet, and again at the next one if it dies.
// Meanwhile nothing passes by name.
func (c *Controller) superviseGate() {
	cgroup := jail.Cgroup{Name: c.container.Token, Memory: c.gateMemory(), Filter: c.container.Programs.ConfineGate}
	defer cgroup.Remove()
	if _, wasBusy := c.container.Saved.Take(busyItem, nil); wasBusy {
		c.container.Saved.Drop(busyItem)
		c.container.Refused(gateapi.Refusal{Cause: gateapi.GateEnded, Detail: "the monitor died or was replaced"})
	}
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		err := c.sockets.awaitTraffic(c.ctx)
		started := time.Now()
		if err == nil {
			err = c.runGate(&cgroup)
		}
		if c.ctx.Err() != nil {
			return
		}
		logrus.Errorf("the gate of %s: %v", c.container.ID, err)
		c.container.Note(fmt.Sprintf("the gate ended, and is started again at the next packet: %v", err))
		c.container.Refused(gateapi.Refusal{Cause: gateapi.GateEnded, Detail: fmt.Sprint(err)})
		if time.Since(started) > longestPause {
			pause = shortestPause
		}
		select {
		case <-c.ctx.Done():
		case <-time.After(pause):
		}
	}
}

func (c *Controller) runGate(cgroup *jail.Cgroup) error {
	kills := cgroup.MemoryKills()
	p, err := c.startGate(cgroup)
	if p == nil {
		return err
	}
	defer p.hangUp()
	if err == nil {
		c.answerQuestions(p.questions)
		c.setBusy(false)
	}
	_ = p.cmd.Process.Kill()
	c.mu.Lock()
	c.gate = nil
	c.mu.Unlock()
	err = errors.Join(err, p.cmd.Wait())
	if cgroup.MemoryKills() > kills {
		return fmt.Errorf("it was killed for holding more than %d MiB", c.gateMemory()>>20)
	}
	return err
}

// startGate returns a process if one was started, even with an error. It holds the lock throughout,
// so that a container which ends at once still has its bytes delivered.
func (c *Controller) startGate(cgroup *jail.Cgroup) (*process, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p, err := c.spawn()
	if err != nil {
		return nil, err
	}
	// It does nothing until it has its config, so all its sockets are made in the cgroup.
	if err := cgroup.Admit(p.cmd.Process.Pid); err != nil {
		return p, err
	}
	c.gate = p
	node, _ := ownAddresses()
	return p, p.configure(gateapi.Config{
		Egress: c.egress(), Names: c.names.NameService, NodeAddrs: node, CA: c.caKeys,
		SocketPairs: len(c.sockets.files) / 2,
	}, configureTimeout)
}

func (c *Controller) setBusy(isBusy bool) {
	if isBusy == c.isBusy {
		return
	}
	c.isBusy = isBusy
	if isBusy {
		c.container.Saved.Put(busyItem, nil)
	} else {
		c.container.Saved.Drop(busyItem)
	}
}

func (c *Controller) spawn() (_ *process, err error) {
	p := &process{cmd: exec.CommandContext(c.ctx, "/proc/self/exe", gateapi.Command, c.container.ID)}
	var config, questions *os.File
	p.config, config, err = fdpass.SocketPair(unix.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	defer config.Close()
	p.questions, questions, err = fdpass.SocketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, errors.Join(err, p.config.Close())
	}
	defer questions.Close()
	p.cmd.ExtraFiles = append([]*os.File{config, questions}, c.sockets.files...)
	err = jail.Prepare(p.cmd, c.gateMemory())
	if err == nil {
		err = linux.InNetwork(c.network, p.cmd.Start)
	}
	if err != nil {
		p.hangUp()
		return nil, err
	}
	return p, nil
}

func (p *process) hangUp() {
	_ = p.config.Close()
	_ = p.questions.Close()
}

// configure returns once the gate has applied the config.
func (p *process) configure(config gateapi.Config, timeout time.Duration) error {
	err := errors.Join(p.config.SetDeadline(time.Now().Add(timeout)), json.NewEncoder(p.config).Encode(config))
	if err == nil {
		_, err = p.config.Read(make([]byte, 1))
	}
	return err
}

// ownAddresses lists those of the calling thread's network namespace.
func ownAddresses() (addresses []netip.Addr, err error) {
	all, err := net.InterfaceAddrs()
	for _, address := range all {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			addresses = append(addresses, prefix.Addr())
		}
	}
	return addresses, err
}
