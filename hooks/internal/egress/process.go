package egress

import (
	"encoding/json"
	"errors"
	"hardened/hooks/internal/egress/gateapi"
	"hardened/hooks/internal/jail"
	"hardened/hooks/internal/keeper"
	"hardened/hooks/internal/proc"
	"hardened/internal/fdpass"
	"hardened/internal/linux"
	"net"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"
)

// process is a running gate.
type process struct {
	*proc.Process
	// wait says how it has ended.
	wait func() error
	// line is also with the keeper, and keeps the gate alive. Each monitor sends its own two sockets over it.
	line              *net.UnixConn
	config, questions *net.UnixConn
}

// savedProcess goes with the pidfd and the line.
type savedProcess struct {
	PID     int `json:"PID"`
	Version int `json:"Version"`
}

func (c *Controller) spawn() (*process, error) {
	line, theirs, err := fdpass.SocketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	var pidfd int
	cmd := exec.Command("/proc/self/exe", gateapi.Command, c.container.ID)
	cmd.ExtraFiles = append([]*os.File{theirs}, c.sockets.all()...)
	err = jail.Prepare(cmd, c.gateMemory())
	if err == nil {
		cmd.SysProcAttr.PidFD = &pidfd
		err = linux.InNetwork(c.network, cmd.Start)
	}
	if err != nil {
		return nil, errors.Join(err, line.Close())
	}
	return &process{Process: proc.AdoptProcess(cmd.Process.Pid, []int{pidfd}), wait: cmd.Wait, line: line}, nil
}

func (p *process) save(saved keeper.Bucket) {
	fds := append(keeper.FDs(p.Files()...), keeper.FDs(p.line)...)
	saved.Put(gateItem, savedProcess{p.PID, gateapi.Version}, fds...)
}

// adopt returns a process even with an error.
func (s savedProcess) adopt(fds []int) (p *process, err error) {
	p = &process{Process: proc.AdoptProcess(s.PID, fds[:1])}
	p.wait = func() error { return errors.New("it was an earlier monitor's, so how is not known") }
	p.line, err = fdpass.UnixConn(fds[1])
	switch {
	case p.HasEnded():
		return p, errors.New("there was no monitor then")
	case s.Version != gateapi.Version:
		return p, errors.New("it is of a release that this one cannot talk to")
	}
	return p, err
}

// connect gives the gate this monitor's sockets. The last one's may have half a message in them.
func (p *process) connect() (err error) {
	var config, questions *os.File
	p.config, config, err = fdpass.SocketPair(unix.SOCK_STREAM)
	if err != nil {
		return err
	}
	defer config.Close()
	p.questions, questions, err = fdpass.SocketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return err
	}
	defer questions.Close()
	return fdpass.Send(p.line, []byte{1}, config, questions)
}

// configure returns once the gate has applied the config.
func (p *process) configure(config gateapi.Config, timeout time.Duration) error {
	err := errors.Join(p.config.SetDeadline(time.Now().Add(timeout)), json.NewEncoder(p.config).Encode(config))
	if err == nil {
		_, err = p.config.Read(make([]byte, 1))
	}
	return err
}

// kill returns once the gate has ended.
func (p *process) kill() { _ = p.Kill() }

// hasLeft is for a gate that has ended. One that leaves with no connection says so first.
func (p *process) hasLeft() bool {
	for p.line != nil {
		// If it left our sockets unread, the kernel reports that first.
		if size, err := p.line.Read(make([]byte, 1)); !errors.Is(err, unix.ECONNRESET) {
			return size > 0
		}
	}
	return false
}

func (p *process) close() {
	p.Close()
	for _, conn := range []*net.UnixConn{p.line, p.config, p.questions} {
		if conn != nil {
			_ = conn.Close()
		}
	}
}
