package runtime

import (
	"errors"
	"fmt"
	"hardened/internal/layout"
	"hash/fnv"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const lockTimeout = 30 * time.Second

// lockID makes those who create or delete a container wait for each other. Without it a delete would take a create
// that is under way for one that was killed, and remove the folder of a container that goes on to run.
//
// The lock is one byte of a file that all containers share, so it leaves nothing behind and ends with its process.
func lockID(stateDir string) (unlock func(), err error) {
	if err := os.MkdirAll(layout.StateDir, 0o711); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(layout.IDLocks, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	set := func(kind int16) error { return unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, lockOf(stateDir, kind)) }
	isSettled := poll(lockTimeout, func() bool {
		err = set(unix.F_WRLCK)
		return !errors.Is(err, unix.EAGAIN)
	})
	if !isSettled {
		err = fmt.Errorf("another create or delete of this container has not finished after %v", lockTimeout)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() {
		_ = set(unix.F_UNLCK) // a child that has not reached its execve yet shares the file
		_ = file.Close()
	}, nil
}

// isLocked reports whether a create or a delete of a container may be under way.
func isLocked(stateDir string) bool {
	file, err := os.Open(layout.IDLocks)
	if err != nil {
		return true
	}
	defer file.Close()
	lock := lockOf(stateDir, unix.F_WRLCK)
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, lock) != nil || lock.Type != unix.F_UNLCK
}

func lockOf(stateDir string, kind int16) *unix.Flock_t {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(stateDir))
	return &unix.Flock_t{Type: kind, Start: int64(hash.Sum64() >> 2), Len: 1}
}
