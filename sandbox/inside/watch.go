package inside

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hardened/sandbox/internal/files"
	"hardened/sandbox/internal/lasting"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const watchedEvents = unix.IN_CREATE | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_DELETE | unix.IN_MOVE |
	unix.IN_DELETE_SELF | unix.IN_MOVE_SELF | unix.IN_ONLYDIR | unix.IN_EXCL_UNLINK

type watcher struct {
	*server
	fd          int
	root        string
	isRecursive bool
	// folders has the name of each watch, relative to the root.
	folders map[int32]string
	// renamedDraft is the last one.
	renamedDraft event
}

type event struct {
	unix.InotifyEvent
	name string
}

// watch lasts until the client leaves.
func (s *server) watch(path string, isRecursive bool) error {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return err
	}
	events := os.NewFile(uintptr(fd), "inotify")
	defer events.Close()
	w := &watcher{server: s, fd: fd, root: path, isRecursive: isRecursive, folders: map[int32]string{}}
	if err := w.add(".", false); err != nil {
		return err
	}
	if err := s.sendFolder(path); err != nil {
		return err
	}
	hasLeft := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, s.in)
		_ = events.SetReadDeadline(time.Now())
		close(hasLeft)
	}()
	if err := w.follow(events); !errors.Is(err, os.ErrDeadlineExceeded) {
		_ = s.sendNow(files.Reply{Failure: failureOf(err)})
	}
	<-hasLeft
	return nil
}

// add watches a folder. What is in a new one was made before its watch, and so is reported here.
func (w *watcher) add(name string, isNew bool) error {
	path := filepath.Join(w.root, name)
	mask := uint32(watchedEvents)
	if name != "." {
		mask |= unix.IN_DONT_FOLLOW
	}
	id, err := unix.InotifyAddWatch(w.fd, path, mask)
	if errors.Is(err, syscall.ENOSPC) {
		return refusal{syscall.EMFILE, "it has more folders than the kernel will watch"}
	} else if err != nil {
		return err
	}
	if _, isWatched := w.folders[int32(id)]; isWatched {
		return nil
	}
	w.folders[int32(id)] = name
	if !w.isRecursive {
		return nil
	}
	return eachEntry(path, func(entry fs.DirEntry) error {
		child := filepath.Join(name, entry.Name())
		if isNew && !strings.HasPrefix(entry.Name(), draftPrefix) {
			if err := w.report(child, lasting.Created); err != nil {
				return err
			}
		}
		if !entry.IsDir() {
			return nil
		}
		return unlessOutOfReach(w.add(child, isNew))
	})
}

// drop ends the watches of a folder that has been moved away.
func (w *watcher) drop(name string) {
	for id, folder := range w.folders {
		if folder == name || strings.HasPrefix(folder, name+"/") {
			_, _ = unix.InotifyRmWatch(w.fd, uint32(id))
			delete(w.folders, id)
		}
	}
}

func (w *watcher) follow(events io.Reader) error {
	buffer := make([]byte, 64<<10)
	for {
		if err := w.out.Flush(); err != nil {
			return err
		}
		n, err := events.Read(buffer)
		if err != nil {
			return err
		}
		w.names = names{}
		for rest := bytes.NewBuffer(buffer[:n]); rest.Len() > 0; {
			var e event
			if err := binary.Read(rest, binary.NativeEndian, &e.InotifyEvent); err != nil {
				return err
			}
			e.name = unix.ByteSliceToString(rest.Next(int(e.Len)))
			if err := w.handle(e); err != nil {
				return err
			}
		}
	}
}

func (e event) has(mask uint32) bool { return e.Mask&mask != 0 }

func (w *watcher) handle(e event) error {
	folder, isWatched := w.folders[e.Wd]
	switch {
	case e.has(unix.IN_Q_OVERFLOW):
		return refusal{syscall.ENOBUFS, "changes came faster than they were read, and some were lost"}
	case folder == "." && e.has(unix.IN_DELETE_SELF|unix.IN_MOVE_SELF|unix.IN_IGNORED):
		return refusal{syscall.ENOENT, "the folder has been removed or moved"}
	case e.has(unix.IN_IGNORED):
		delete(w.folders, e.Wd)
	case strings.HasPrefix(e.name, draftPrefix):
		if e.has(unix.IN_MOVED_FROM) {
			w.renamedDraft = e
		}
	case isWatched && e.name != "":
		return w.handleEntry(e, filepath.Join(folder, e.name))
	}
	return nil
}

func (w *watcher) handleEntry(e event, name string) error {
	if err := w.report(name, w.actionsOf(e)...); err != nil || !w.isRecursive || !e.has(unix.IN_ISDIR) {
		return err
	}
	if e.has(unix.IN_MOVED_FROM) {
		w.drop(name)
	}
	if e.has(unix.IN_MOVED_FROM | unix.IN_DELETE) {
		return nil
	}
	// A change of mode may have opened the folder to the user.
	return unlessOutOfReach(w.add(name, e.has(unix.IN_CREATE)))
}

func (w *watcher) actionsOf(e event) []lasting.Action {
	wasDraft := e.has(unix.IN_MOVED_TO) && w.renamedDraft.name != "" && e.Cookie == w.renamedDraft.Cookie
	switch {
	case wasDraft && strings.HasPrefix(w.renamedDraft.name, newDraftPrefix):
		return []lasting.Action{lasting.Created, lasting.Written}
	case wasDraft || e.has(unix.IN_MODIFY):
		return []lasting.Action{lasting.Written}
	case e.has(unix.IN_CREATE | unix.IN_MOVED_TO):
		return []lasting.Action{lasting.Created}
	case e.has(unix.IN_DELETE):
		return []lasting.Action{lasting.Removed}
	case e.has(unix.IN_MOVED_FROM):
		return []lasting.Action{lasting.Renamed}
	default:
		return []lasting.Action{lasting.ModeChanged}
	}
}

func (w *watcher) report(name string, actions ...lasting.Action) error {
	for _, action := range actions {
		change := &lasting.Change{Name: name, Action: action}
		if action != lasting.Removed && action != lasting.Renamed {
			change.File, _ = w.stat(filepath.Join(w.root, name))
		}
		if err := w.send(files.Reply{Change: change}); err != nil {
			return err
		}
	}
	return nil
}
