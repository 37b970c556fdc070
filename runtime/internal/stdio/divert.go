package stdio

import (
	"errors"
	"hardened/internal/node/monitorapi"
	"io"
	"os"

	"github.com/opencontainers/runc/libcontainer"
	"golang.org/x/sys/unix"
)

// Divert leads the output of a connected process into new pipes, which are given to the container's root.
// It returns what a relay needs to carry that output on. The caller closes those files, also after an error.
func (c *Connection) Divert(process *libcontainer.Process, uid, gid int) (monitorapi.Files, error) {
	files := monitorapi.Files{}
	for i, stream := range []*io.Writer{&process.Stdout, &process.Stderr} {
		destination, isFile := (*stream).(*os.File)
		if !isFile {
			return files, errors.New("the output of a terminal cannot be relayed")
		}
		copied, err := unix.FcntlInt(destination.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return files, os.NewSyscallError("fcntl", err)
		}
		into, err := divert(files, i, os.NewFile(uintptr(copied), "destination"))
		if err != nil {
			return files, err
		}
		c.childEnds.PushClose(into)
		*stream = into
		if err := into.Chown(uid, gid); err != nil {
			return files, err
		}
	}
	return files, nil
}

// divert makes a pipe for stdout, which is stream 0, or for stderr, and returns the end that the process writes to.
// It adds the other end and the destination to the files of a relay.
// Both ends are for other processes, and so stay out of our poller.
func divert(relay monitorapi.Files, stream int, destination *os.File) (*os.File, error) {
	relay[monitorapi.OutputFiles[stream].To] = destination
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("pipe2", err)
	}
	relay[monitorapi.OutputFiles[stream].From] = os.NewFile(uintptr(ends[0]), "from")
	return os.NewFile(uintptr(ends[1]), "into"), nil
}
