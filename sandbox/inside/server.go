package inside

import (
	"bufio"
	"errors"
	"hardened/sandbox/internal/files"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/wire"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
)

// server answers one client, with the rights of its own process.
type server struct {
	in   io.Reader
	out  *bufio.Writer
	home string
	// names lasts for one request, since the sandbox may gain users.
	names names
}

// serveFiles returns nil once the client has left.
func serveFiles(in io.Reader, out io.Writer) error {
	home, err := os.Getwd()
	if err != nil {
		return err
	}
	syscall.Umask(0o022)
	signal.Ignore(syscall.SIGPIPE) // or a client that leaves would leave a draft behind
	s := &server{in: in, out: bufio.NewWriterSize(out, 32<<10), home: home}
	for {
		var request files.Request
		if _, err := wire.Read(in, &request); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		s.names = names{}
		if err := s.answer(request); err != nil {
			_ = s.send(files.Reply{Failure: failureOf(err)}) // the flush has the same error
		}
		if err := s.out.Flush(); err != nil {
			return err
		}
	}
}

func (s *server) answer(request files.Request) error {
	path := s.absolute(request.Path)
	switch request.Operation {
	case files.Ping:
		return s.send(files.Reply{})
	case files.Read:
		return s.read(path)
	case files.Write:
		return s.write(path, request.Mode)
	case files.Stat:
		return s.sendFile(path)
	case files.List:
		return s.list(path, request.Depth)
	case files.MakeFolder:
		return s.makeFolder(path, request.Mode)
	case files.MakeLink:
		return s.makeLink(path, string(request.Target))
	case files.Move:
		return s.move(path, s.absolute(request.Target))
	case files.Remove:
		return s.remove(path)
	case files.Watch:
		return s.watch(path, request.IsRecursive)
	default:
		return refusal{syscall.EINVAL, "the sandbox is older than the service, and does not know this operation"}
	}
}

func (s *server) absolute(given []byte) string {
	path := string(given)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = path[1:]
	}
	return filepath.Join(s.home, path)
}

func (s *server) send(reply files.Reply) error { return wire.Write(s.out, reply, nil) }

// sendNow is for a reply after which the server waits.
func (s *server) sendNow(reply files.Reply) error {
	if err := s.send(reply); err != nil {
		return err
	}
	return s.out.Flush()
}

func (s *server) sendFile(path string) error {
	file, err := s.stat(path)
	if err != nil {
		return err
	}
	return s.send(files.Reply{File: file})
}

func (s *server) stat(path string) (*lasting.File, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	return s.describe(path, info), nil
}

// refusal is an error that its number alone would not explain.
type refusal struct {
	errno  syscall.Errno
	reason string
}

func (r refusal) Error() string { return r.reason }

func failureOf(err error) *files.Failure {
	if r, ok := errors.AsType[refusal](err); ok {
		return &files.Failure{Errno: r.errno, Reason: r.reason}
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return &files.Failure{Errno: errno, Reason: errno.Error()}
	}
	return &files.Failure{Errno: syscall.EIO, Reason: err.Error()}
}
