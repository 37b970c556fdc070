// Package sdnotify passes a container's "I am ready" on to the service manager that started the runtime.
// Nothing else that the container says is passed on.
package sdnotify

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

const (
	variable     = "NOTIFY_SOCKET"
	containerDir = "/run/notify"
	socketName   = "notify.sock"
)

// Wanted reports whether a service manager is listening.
func Wanted() bool { return os.Getenv(variable) != "" }

// Dir returns the folder for the socket, within a container's state folder.
func Dir(stateDir string) string { return filepath.Join(stateDir, "notify") }

// Offer tells the container where the socket will be.
func Offer(spec *specs.Spec, dir string) {
	spec.Mounts = append(slices.Clip(spec.Mounts), specs.Mount{
		Source: dir, Destination: containerDir, Options: []string{"bind", "ro", "nosuid", "nodev", "noexec"},
	})
	spec.Process.Env = append(slices.Clip(spec.Process.Env), variable+"="+containerDir+"/"+socketName)
}

// Listen opens the socket that a container reports to. Call it before the container starts.
func Listen(dir string) (*net.UnixConn, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	path := fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), socketName) // the real path may be too long for a socket
	socket, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: path, Net: "unixgram"})
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o666); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return socket, nil
}

// PassOn waits until the container is ready and says so, naming the service's main process.
// It gives up once isAlive is false. It closes the socket.
func PassOn(socket *net.UnixConn, mainPID int, isAlive func() bool) error {
	defer socket.Close()
	message := make([]byte, 4096)
	for wasAlive := true; ; {
		_ = socket.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
		size, err := socket.Read(message)
		switch {
		case slices.Contains(strings.Split(string(message[:max(size, 0)]), "\n"), "READY=1"):
			return announce(mainPID)
		case err == nil:
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return err
		case !wasAlive:
			return nil
		default:
			wasAlive = isAlive()
		}
	}
}

func announce(mainPID int) error {
	manager, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(manager)
	address := &unix.SockaddrUnix{Name: os.Getenv(variable)}
	if err := unix.Sendto(manager, fmt.Appendf(nil, "MAINPID=%d\nREADY=1\n", mainPID), 0, address); err != nil {
		return fmt.Errorf("tell the service manager: %w", err)
	}
	// The manager ignores a sender that has exited. It closes this pipe once it has read all that came before.
	read, write, err := os.Pipe()
	if err != nil {
		return err
	}
	defer read.Close()
	err = unix.Sendmsg(manager, []byte("BARRIER=1"), unix.UnixRights(int(write.Fd())), address, 0)
	if err = errors.Join(err, write.Close(), read.SetReadDeadline(time.Now().Add(5*time.Second))); err == nil {
		_, _ = read.Read(make([]byte, 1))
	}
	return err
}
