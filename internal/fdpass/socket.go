package fdpass

import (
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// UnixConn is Conn for a Unix socket.
func UnixConn(fd int) (*net.UnixConn, error) { return Conn[*net.UnixConn](fd) }

// Conn takes over a descriptor, which must be a socket of the given kind.
func Conn[Kind net.Conn](fd int) (wanted Kind, err error) {
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return wanted, err
	}
	wanted, ok := conn.(Kind)
	if !ok {
		return wanted, errors.Join(errors.New("another kind of socket"), conn.Close())
	}
	return wanted, nil
}

// SocketPair returns a connection to a helper, whose end is a file for it to inherit.
func SocketPair(kind int) (ours *net.UnixConn, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	theirs = os.NewFile(uintptr(fds[1]), "socket")
	ours, err = UnixConn(fds[0])
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}
