package monitor

import (
	"context"
	"errors"
	"hardened/hooks/internal/keeper"
	"hardened/internal/layout"
	"hardened/internal/linux"
	"hardened/internal/node/monitorapi"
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
		err := linux.Flock(lock, unix.LOCK_EX|unix.LOCK_NB)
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

// handOverPatience is how long the requests in hand may hold up the next monitor.
const handOverPatience = 2 * time.Second

// serveSockets returns when the context has ended and the requests in hand are answered. Those may still need a listener.
func (m *monitor) serveSockets(ctx context.Context, kept keeper.Bucket, ready func()) error {
	var requests, listeners sync.WaitGroup
	answering, stop := context.WithCancel(context.Background())
	defer listeners.Wait()
	defer stop()
	// The runtime takes the second socket as the sign that both are there.
	if err := errors.Join(
		serve(answering, &listeners, kept, layout.SeccompSocket, m.acceptListener),
		serve(ctx, &requests, kept, layout.MonitorSocket, m.answer),
	); err != nil {
		return err
	}
	ready()
	if <-ctx.Done(); errors.Is(context.Cause(ctx), errHandOver) {
		time.AfterFunc(handOverPatience, stop)
	}
	go func() { requests.Wait(); stop() }()
	<-answering.Done()
	return nil
}

// serve handles root's connections to a socket until the context ends.
func serve(ctx context.Context, serving *sync.WaitGroup, kept keeper.Bucket, path string, handle func(*net.UnixConn) error) error {
	listener, err := listen(kept, path)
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

// listen takes over the last monitor's socket if it can, with the callers that have been waiting there.
func listen(kept keeper.Bucket, path string) (*net.UnixListener, error) {
	fds, ok := kept.Take(path, nil)
	if !ok {
		_ = os.Remove(path) // a dead monitor's
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
		if err == nil {
			listener.SetUnlinkOnClose(false)
			kept.Put(path, nil, keeper.FDs(listener)...)
		}
		return listener, err
	}
	file := os.NewFile(uintptr(fds[0]), path)
	defer file.Close()
	// Listening again makes us the process that callers are told they have reached.
	if err := unix.Listen(fds[0], unix.SOMAXCONN); err != nil {
		return nil, err
	}
	listener, err := net.FileListener(file)
	if err != nil {
		return nil, err
	}
	return listener.(*net.UnixListener), nil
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
