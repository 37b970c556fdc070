package notify

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hardened/hooks/internal/behaviour"
	"hardened/internal/syscalls"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Call is a system call that a thread waits in.
type Call struct {
	// Thread is in the monitor's pid namespace.
	Thread int
	Name   string
	Args   [6]uint64
}

// Write is a change to a stored file.
type Write struct {
	// Its File is as the container knows it.
	behaviour.Write
	// IsReadOnly is said of its mount.
	IsReadOnly bool
	IsOpen     bool
}

// Write returns what the call would alter, if anything.
func (c Call) Write() (Write, bool) {
	where, flags, isOpen := c.opening()
	if !isOpen {
		where = syscalls.Changes[c.Name]
		if c.Name == "bind" {
			where = syscalls.PathArguments{Folder: -1, Name: 1}
		}
	} else if flags&syscalls.WritingFlags == 0 || flags&unix.O_PATH != 0 {
		return Write{}, false
	}
	root, name, ok := c.locate(where)
	if !ok {
		return Write{}, false
	}
	defer unix.Close(root)
	follow := unix.O_NOFOLLOW
	if isOpen && flags&unix.O_NOFOLLOW == 0 || c.followsLinks() {
		follow = 0
	}
	found, err := look(root, name, follow)
	fills := isOpen && found.kind == unix.S_IFREG || hasPrefix(c.Name, "rename")
	change := behaviour.Write{File: found.path, Fills: fills, IsFolder: found.kind == unix.S_IFDIR}
	write := Write{change, found.isReadOnly, isOpen}
	creates := isOpen && flags&unix.O_CREAT != 0 || hasPrefix(c.Name, "mk", "symlink", "link", "bind")
	switch {
	case err == nil && isOpen:
		// A device or a pipe can be written on any mount.
		isStored := found.kind == unix.S_IFREG || flags&unix.O_TMPFILE == unix.O_TMPFILE
		return write, isStored && flags&(unix.O_WRONLY|unix.O_RDWR|unix.O_TRUNC) != 0
	case err == nil:
		return write, !creates
	case !errors.Is(err, unix.ENOENT) || !creates && !hasPrefix(c.Name, "rename"):
		return Write{}, false
	}
	// A link that leads nowhere for us may lead somewhere for the caller, as /dev/stdout does.
	if _, err := look(root, name, unix.O_NOFOLLOW); err == nil {
		return Write{}, false
	}
	folder, base := path.Split(strings.TrimRight(name, "/"))
	found, err = look(root, folder, unix.O_DIRECTORY)
	change = behaviour.Write{File: path.Join(found.path, base), Fills: true, IsFolder: hasPrefix(c.Name, "mkdir")}
	return Write{change, found.isReadOnly, isOpen}, err == nil
}

// followsLinks is for a call that is no open.
func (c Call) followsLinks() bool {
	switch c.Name {
	case "chmod", "fchmodat", "chown", "truncate", "utime", "utimes", "futimesat", "setxattr", "removexattr":
		return true
	case "fchmodat2", "utimensat":
		return c.Args[3]&unix.AT_SYMLINK_NOFOLLOW == 0
	case "fchownat":
		return c.Args[4]&unix.AT_SYMLINK_NOFOLLOW == 0
	}
	return false
}

func (c Call) opening() (where syscalls.PathArguments, flags uint64, isOpen bool) {
	switch c.Name {
	case "creat":
		return syscalls.PathArguments{Folder: -1}, unix.O_WRONLY | unix.O_CREAT | unix.O_TRUNC, true
	case "open":
		return syscalls.PathArguments{Folder: -1}, c.Args[1], true
	case "openat":
		return syscalls.PathArguments{Name: 1}, c.Args[2], true
	case "openat2":
		if how := c.read(c.Args[2], 8); len(how) == 8 {
			flags = binary.NativeEndian.Uint64(how)
		}
		return syscalls.PathArguments{Name: 1}, flags, true
	}
	return where, 0, false
}

// Programs returns the file that an exec would run, and after it the interpreter that its first line names.
func (c Call) Programs() (programs []string) {
	where := syscalls.PathArguments{Folder: -1}
	if c.Name == "execveat" {
		where = syscalls.PathArguments{Name: 1}
	}
	root, name, ok := c.locate(where)
	if !ok {
		return nil
	}
	defer unix.Close(root)
	for range 2 {
		found, err := look(root, name, 0)
		if err != nil || found.kind != unix.S_IFREG {
			break
		}
		programs = append(programs, found.path)
		name = interpreter(root, name)
	}
	return programs
}

// interpreter opens the file again by its descriptor, so that it cannot have become a device meanwhile.
func interpreter(root int, name string) string {
	handle, err := open(root, name, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(handle)
	if found, err := describe(handle); err != nil || found.kind != unix.S_IFREG || found.mode&0o111 == 0 {
		return ""
	}
	file, err := os.OpenFile(fmt.Sprint("/proc/self/fd/", handle), os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOATIME, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	start := make([]byte, 256)
	count, _ := file.Read(start)
	if line, isScript := bytes.CutPrefix(start[:count], []byte("#!")); isScript {
		for word := range bytes.FieldsSeq(line) {
			return string(word)
		}
	}
	return ""
}

// locate opens the thread's root, and gives the call's path from there.
func (c Call) locate(where syscalls.PathArguments) (root int, name string, ok bool) {
	text, ok := c.pathAt(c.Args[where.Name])
	name = string(text)
	if !ok {
		return 0, "", false
	}
	process := fmt.Sprint("/proc/", c.Thread)
	if !path.IsAbs(name) {
		link := process + "/cwd"
		if where.Folder >= 0 && int32(c.Args[where.Folder]) != unix.AT_FDCWD {
			link = fmt.Sprint(process, "/fd/", int32(c.Args[where.Folder]))
		}
		folder, err := os.Readlink(link)
		if err != nil || !path.IsAbs(folder) {
			return 0, "", false
		}
		name = folder + "/" + name
		if len(text) == 0 {
			name = folder
		}
	}
	root, err := unix.Open(process+"/root", unix.O_PATH|unix.O_CLOEXEC, 0)
	return root, name, err == nil
}

func (c Call) pathAt(address uint64) (text []byte, ok bool) {
	if c.Name != "bind" {
		text, _, ok = bytes.Cut(c.read(address, unix.PathMax), []byte{0})
		return text, ok
	}
	const family = 2
	socket := c.read(address, int(min(max(c.Args[2], 1), unix.SizeofSockaddrUnix)))
	if len(socket) <= family || binary.NativeEndian.Uint16(socket) != unix.AF_UNIX {
		return nil, false
	}
	text, _, _ = bytes.Cut(socket[family:], []byte{0})
	return text, len(text) > 0 // else it is abstract
}

// read returns as much of the thread's memory as is there, page by page.
func (c Call) read(address uint64, most int) []byte {
	buffer := make([]byte, most)
	first := min(most, os.Getpagesize()-int(address%uint64(os.Getpagesize())))
	local := unix.Iovec{Base: &buffer[0]}
	local.SetLen(most)
	remote := []unix.RemoteIovec{
		{Base: uintptr(address), Len: first},
		{Base: uintptr(address) + uintptr(first), Len: most - first},
	}
	count, _ := unix.ProcessVMReadv(c.Thread, []unix.Iovec{local}, remote, 0)
	return buffer[:max(count, 0)]
}

type found struct {
	// path is as the container knows it.
	path       string
	kind, mode uint32
	isReadOnly bool
}

func open(root int, name string, flags int) (int, error) {
	return unix.Openat2(root, name, &unix.OpenHow{
		Flags:   uint64(unix.O_PATH | unix.O_CLOEXEC | flags),
		Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS,
	})
}

func look(root int, name string, flags int) (found, error) {
	handle, err := open(root, name, flags)
	// The kernel gives up on .. if anything on the node is renamed or mounted meanwhile.
	for tries := 0; errors.Is(err, unix.EAGAIN) && tries < 16; tries++ {
		handle, err = open(root, name, flags)
	}
	if err != nil {
		return found{}, err
	}
	defer unix.Close(handle)
	return describe(handle)
}

func describe(handle int) (found, error) {
	var (
		info       unix.Stat_t
		filesystem unix.Statfs_t
	)
	name, err := os.Readlink(fmt.Sprint("/proc/self/fd/", handle))
	err = errors.Join(err, unix.Fstat(handle, &info), unix.Fstatfs(handle, &filesystem))
	return found{name, info.Mode & unix.S_IFMT, info.Mode &^ unix.S_IFMT, filesystem.Flags&unix.ST_RDONLY != 0}, err
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
