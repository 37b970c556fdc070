package monitor

import (
	"context"
	"errors"
	"hardened/internal/layout"
	"hardened/internal/monitorapi"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

// takeLock makes this the node's one monitor. It waits for one that is starting or stopping.
func takeLock(ctx context.Context) (*os.File, error) {
	lock, err := os.OpenFile(layout.MonitorLock, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for {
		err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return lock, nil
		}
		if errors.Is(err, unix.EWOULDBLOCK) {
			err = ctx.Err()
		}
		if err == nil && monitorapi.IsRunning() {
			err = ErrAlreadyRunning
		}
		if err != nil {
			_ = lock.Close()
			return nil, err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// serve handles root's connections to a socket until the context ends.
func serve(ctx context.Context, serving *sync.WaitGroup, path string, handle func(*net.UnixConn) error) error {
	_ = os.Remove(path) // a dead monitor's
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	serving.Go(func() {
		for ctx.Err() == nil {
			conn, err := listener.AcceptUnix()
			if err != nil {
				time.Sleep(10 * time.Millisecond) // out of descriptors, or closed
				continue
			}
			serving.Go(func() {
				defer conn.Close()
				err := errors.Join(requireRoot(conn), conn.SetDeadline(time.Now().Add(monitorapi.Patience)))
				if err == nil {
					err = handle(conn)
				}
				if err != nil && !errors.Is(err, io.EOF) {
					logrus.Warnf("%s: %v", path, err)
				}
			})
		}
	})
	return nil
}

// requireRoot backs up the socket's file mode.
func requireRoot(conn *net.UnixConn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var peer *unix.Ucred
	if controlErr := raw.Control(func(fd uintptr) {
		peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	}); controlErr != nil || err != nil {
		return errors.Join(controlErr, err)
	}
	if peer.Uid != 0 {
		return errors.New("a peer that is not root")
	}
	return nil
}
