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
		files[monitorapi.OutputFiles[i].To] = os.NewFile(uintptr(copied), "destination")
		from, into, err := os.Pipe()
		if err != nil {
			return files, err
		}
		c.childEnds.Push(closing(into))
		files[monitorapi.OutputFiles[i].From], *stream = from, into
		if err := into.Chown(uid, gid); err != nil {
			return files, err
		}
	}
	return files, nil
}
