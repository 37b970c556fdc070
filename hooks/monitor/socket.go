package monitor

import (
	"context"
	"errors"
	"hardened/hooks/internal/container"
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

// handOverTimeout is how long the requests in hand may hold up the next monitor.
const handOverTimeout = 2 * time.Second

// serveSockets returns when the context has ended and the requests in hand are answered.
// Those may still need a listener.
func serveSockets(ctx context.Context, node *container.Node, saved keeper.Bucket, ready func()) error {
	var requests, listeners sync.WaitGroup
	answering, stop := context.WithCancel(context.Background())
	defer listeners.Wait()
	defer stop()
	// The runtime takes the second socket as the sign that both are there.
	if err := serve(answering, &listeners, saved, layout.SeccompSocket, node.AcceptListener); err != nil {
		return err
	}
	onRequest := func(conn *net.UnixConn) error { return answer(node, conn) }
	if err := serve(ctx, &requests, saved, layout.MonitorSocket, onRequest); err != nil {
		return err
	}
	ready()
	<-ctx.Done()
	if errors.Is(context.Cause(ctx), errHandOver) {
		time.AfterFunc(handOverTimeout, stop)
	}
	go func() {
		requests.Wait()
		stop()
	}()
	<-answering.Done()
	return nil
}

type connHandler func(*net.UnixConn) error

// serve handles root's connections to a socket until the context ends.
func serve(ctx context.Context, serving *sync.WaitGroup, saved keeper.Bucket, path string, handle connHandler) error {
	listener, err := listen(saved, path)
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
				err := errors.Join(requireRoot(conn), conn.SetDeadline(time.Now().Add(monitorapi.Timeout)))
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
func listen(saved keeper.Bucket, path string) (*net.UnixListener, error) {
	fds, ok := saved.Take(path, nil)
	if !ok {
		_ = os.Remove(path) // a dead monitor's
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
		if err == nil {
			listener.SetUnlinkOnClose(false)
			saved.Put(path, nil, keeper.FDs(listener)...)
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
	peer, err := linux.Peer(conn)
	if err == nil && peer.Uid != 0 {
		return errors.New("a peer that is not root")
	}
	return err
}
