// Package systemlog keeps copies of the audit log's head in the system log, where they show a cut tail.
package systemlog

import (
	"context"
	"errors"
	"fmt"
	"hardened/hooks/internal/audit"
	"hardened/internal/layout"
	"net"
	"os"
	"syscall"
	"time"
)

const (
	// Socket is served by journald and by every syslog daemon.
	Socket = "/dev/log"
	// priority is authpriv.info, a facility that is usually kept from ordinary users.
	priority = 10<<3 | 6
	timeout  = time.Second
)

// Announce sends the head whenever it has moved, at most once in each interval, and once more when the context ends.
// A system log that is absent or busy is tried again the next time.
func Announce(ctx context.Context, socket string, interval time.Duration, head func() audit.Head) {
	var announced audit.Head
	announce := func() {
		if now := head(); now != announced && send(socket, "audit head "+now.String()) == nil {
			announced = now
		}
	}
	defer announce()
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
			announce()
		}
	}
}

// send does not use log/syslog, which waits for ever on a log that has stopped reading.
func send(socket, message string) error {
	conn, err := net.DialTimeout("unixgram", socket, timeout)
	if errors.Is(err, syscall.EPROTOTYPE) {
		conn, err = net.DialTimeout("unix", socket, timeout)
	}
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(timeout)); err != nil {
		return err
	}
	stamp := time.Now().Format(time.Stamp)
	_, err = fmt.Fprintf(conn, "<%d>%s %s[%d]: %s\n", priority, stamp, layout.MonitorProgram, os.Getpid(), message)
	return err
}
