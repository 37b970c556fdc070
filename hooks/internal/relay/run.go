package relay

import (
	"encoding/json"
	"errors"
	"fmt"
	"hardened/hooks/internal/jail"
	"hardened/internal/fdpass"
	"hardened/internal/linux"
	"io"
	"net"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// pump carries the streams of one container.
type pump struct {
	monitor *net.UnixConn
	budget  int64
	rules   *rules // nil without a filter
	printed *atomic.Int64
}

// Run is the relay's process. It ends when the monitor has hung up and every stream has ended.
func Run() error {
	monitor, err := fdpass.UnixConn(connFD)
	if err != nil {
		return errors.New("the relay is for the monitor's own use")
	}
	p := &pump{monitor: monitor}
	if err := p.prepare(); err != nil {
		return fmt.Errorf("prepare the relay: %w", err)
	}
	var streams sync.WaitGroup
	defer streams.Wait()
	for {
		message, fds, err := fdpass.Receive(monitor, make([]byte, 1))
		if errors.Is(err, io.EOF) || err == nil && len(message) == 0 {
			return nil
		}
		if err != nil || len(fds) != 2 {
			return errors.Join(errors.New("the relay was sent no stream"), err)
		}
		// The pipe's end is ours alone. The destination's mode is shared with the engine.
		from, to := linux.Pollable(fds[0], "from"), os.NewFile(uintptr(fds[1]), "to")
		streams.Go(func() {
			p.carry(from, to)
			_ = from.Close()
			_ = to.Close()
		})
	}
}

func (p *pump) prepare() error {
	var o config
	if err := json.NewDecoder(os.Stdin).Decode(&o); err != nil {
		return err
	}
	counter, err := unix.Mmap(counterFD, 0, counterSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	p.budget = o.Budget
	p.printed = (*atomic.Int64)(unsafe.Pointer(&counter[0]))
	signal.Ignore(unix.SIGPIPE)
	if err := jail.Enter(false); err != nil {
		return err
	}
	if o.Output.Filter {
		p.rules, err = compileRules(o.Output.Redact)
	}
	return err
}

// carry returns when either side has closed.
// Past the budget it discards, so that the kill, and not a broken pipe, ends the writer.
func (p *pump) carry(from io.Reader, to io.Writer) {
	if p.rules != nil {
		lines := &filter{rules: p.rules, out: to}
		defer lines.Close()
		to = lines
	}
	buffer := make([]byte, 64<<10)
	for {
		count, err := from.Read(buffer)
		if err != nil {
			return
		}
		if excess := p.printed.Add(int64(count)) - p.budget; p.budget > 0 && excess > 0 {
			if excess <= int64(count) {
				_, _ = p.monitor.Write([]byte{0})
			}
			count -= int(min(excess, int64(count)))
		}
		if count == 0 {
			continue
		}
		if _, err := to.Write(buffer[:count]); err != nil {
			return
		}
	}
}
