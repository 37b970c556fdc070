package server

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// handoverTime is for the front of a service that was just killed, which outlives it by a moment.
const handoverTime = time.Second

var errSocketInUse = errors.New("another service is listening there")

func listenPatiently(address string, hasTokens bool) (net.Listener, error) {
	for began := time.Now(); ; time.Sleep(handoverTime / 50) {
		listener, err := listen(address, hasTokens)
		isInUse := errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, errSocketInUse)
		if !isInUse || time.Since(began) > handoverTime {
			return listener, err
		}
	}
}

func listen(address string, hasTokens bool) (net.Listener, error) {
	if path, isSocket := strings.CutPrefix(address, "unix:"); isSocket {
		return listenOnSocket(path)
	}
	host, port, err := net.SplitHostPort(address)
	switch {
	case err != nil || port == "" || strings.Contains(address, "/"):
		return nil, errors.New("an address is unix:PATH, HOST:PORT or :PORT")
	case !hasTokens:
		return nil, errors.New("TCP needs a token; make one with (umask 077; openssl rand -hex 32 >FILE), " +
			"and give --operator-token-file or --submitter-token-file")
	}
	// Or a write would wait until megabytes had been read, and a slow reader would look like a stalled one.
	config := configWith(func(fd int) error {
		return unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, progressSize)
	})
	config.SetMultipathTCP(false) // which lacks that option on older kernels
	return config.Listen(context.Background(), "tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
}

// configWith sets a socket up before it is bound.
func configWith(setUp func(fd int) error) *net.ListenConfig {
	return &net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) (err error) {
		controlErr := socket.Control(func(fd uintptr) { err = setUp(int(fd)) })
		return errors.Join(controlErr, err)
	}}
}

// listenOnSocket makes a socket that only its owner can use, since to reach it is to be an operator.
func listenOnSocket(path string) (net.Listener, error) {
	if !filepath.IsAbs(path) { // and so not abstract either, which has no permissions
		return nil, errors.New("a socket's path must begin with /")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o711); err != nil {
		return nil, err
	}
	if err := removeStale(path); err != nil {
		return nil, err
	}
	// The file takes its mode from the unbound socket, and so is at no moment open to others.
	config := configWith(func(fd int) error { return syscall.Fchmod(fd, 0o600) })
	return config.Listen(context.Background(), "unix", path)
}

// removeStale removes a socket that a dead service has left, and nothing else.
func removeStale(path string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().Type() != fs.ModeSocket:
		return errors.New("a file that is no socket is in the way")
	}
	connection, err := net.Dial("unix", path)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return os.Remove(path)
	} else if err != nil {
		return err
	}
	_ = connection.Close()
	return errSocketInUse
}
