// Package holder is the program that creates one lasting sandbox's container, and is the parent of its processes.
// It outlives the sandbox service, and exits when it has nothing to hold. docs/design/lasting.md says why.
package holder

import (
	"errors"
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/version"
	"hardened/sandbox/holder/internal/container"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/wire"
	"math"
	"net"
	"os"
	"os/signal"
	"slices"

	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"
)

// Main takes the program's arguments, without its name. The program must have called [hardened/runtime.Init].
func Main(args []string) error {
	if slices.Equal(args, []string{"--version"}) {
		fmt.Println(layout.HolderProgram, "version", version.Number)
		return nil
	}
	if len(args) != 2 || args[0] != holderapi.CreateCommand && args[0] != holderapi.HoldCommand {
		return errors.New("this program is for the sandbox service's own use; see hardened sandbox --help")
	}
	listener, err := inheritListener()
	if err != nil {
		return err
	}
	// If the service ignores these, so would every process of the sandbox.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT)
	unix.Umask(0o022)
	logrus.SetLevel(logrus.ErrorLevel) // a sandbox can cause warnings without end
	if args[0] == holderapi.CreateCommand && !create(listener) {
		return nil
	}
	remove, err := leaveServicesCgroups()
	if err != nil {
		logrus.Errorf("the holder of %s will stop with the service: %v", args[1], err)
	}
	defer remove()
	newServer(args[1], listener).run()
	return nil
}

func inheritListener() (*net.UnixListener, error) {
	if err := unix.CloseRange(holderapi.ListenerFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("close_range", err)
	}
	file := os.NewFile(holderapi.ListenerFD, "listener")
	defer file.Close()
	listener, err := net.FileListener(file)
	if local, ok := listener.(*net.UnixListener); ok {
		return local, nil
	}
	return nil, errors.Join(errors.New("it was given no socket"), err)
}

// create serves the first connection, which is that of whoever started us.
func create(listener net.Listener) (isCreated bool) {
	conn, err := listener.Accept()
	if err != nil {
		return false
	}
	defer conn.Close()
	var job holderapi.Job
	if _, err = wire.Read(conn, &job); err == nil {
		err = container.Create(job)
	}
	_ = reply(conn, nil, errkind.Classify(err)) // if the service has died, the next finds the container
	return err == nil
}
