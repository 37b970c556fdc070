package idmap

// int hardened_leave_child(int namespace);
import "C"

import (
	"errors"
	"fmt"
	"os"

	"github.com/moby/sys/user"
	"golang.org/x/sys/unix"
)

// namespace is an open user namespace. A child that has ended there is left unreaped, since only a process's folder
// in /proc lets us, and libcontainer, read and write the mappings.
type namespace struct {
	child    int
	file     *os.File
	mappings mappings
}

// openNamespace enters the namespace of a descriptor, or for -1 makes one that has no ids yet.
func openNamespace(fd int) (*namespace, error) {
	child, err := C.hardened_leave_child(C.int(fd))
	if child < 0 {
		return nil, err
	}
	n := &namespace{child: int(child)}
	var mappingsErr error
	n.file, err = os.Open(n.path("ns/user"))
	n.mappings, mappingsErr = user.ParseIDMapFile(n.path("uid_map"))
	if err = errors.Join(err, mappingsErr); err != nil {
		n.close()
		return nil, err
	}
	return n, nil
}

func (n *namespace) path(file string) string { return fmt.Sprintf("/proc/%d/%s", n.child, file) }

// setMappings gives users and groups the same ids.
func (n *namespace) setMappings(m mappings) error {
	n.mappings = m
	var text []byte
	for _, line := range m {
		text = fmt.Appendln(text, line.ID, line.ParentID, line.Count)
	}
	return errors.Join(os.WriteFile(n.path("uid_map"), text, 0), os.WriteFile(n.path("gid_map"), text, 0))
}

func (n *namespace) close() {
	if n == nil {
		return
	}
	_ = n.file.Close()
	for {
		if _, err := unix.Wait4(n.child, nil, unix.WCLONE, nil); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// openOwner opens the user namespace that owns another namespace.
func openOwner(path string) (*os.File, error) {
	owned, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer owned.Close()
	fd, err := unix.IoctlRetInt(int(owned.Fd()), unix.NS_GET_USERNS)
	if err != nil {
		return nil, &os.PathError{Op: "find the owner of", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// nameOf returns a name that no other namespace has while this one exists, such as "user:[4026531837]".
func nameOf(namespace *os.File) (string, error) {
	return os.Readlink(fmt.Sprint("/proc/self/fd/", namespace.Fd()))
}
