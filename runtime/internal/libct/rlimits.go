package libct

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hardened/runtime/internal/sealed"
	"io"
	"os"
	"slices"
	"syscall"

	"github.com/opencontainers/runc/libcontainer/configs"
	"golang.org/x/sys/unix"
)

type entry struct{ Type, Soft, Hard uint64 }

// Seal returns the file that init inherits. The limits may be none.
func Seal(limits []configs.Rlimit) (*os.File, error) {
	entries := make([]entry, len(limits))
	for i, limit := range limits {
		entries[i] = entry{uint64(limit.Type), limit.Soft, limit.Hard}
	}
	content, err := binary.Append(nil, binary.NativeEndian, entries)
	if err != nil {
		return nil, err
	}
	return sealed.New(content)
}

// SetInherited is for init.
func SetInherited() error {
	content, err := sealed.Inherited(sealed.Rlimits)
	if err != nil {
		return err
	}
	for {
		var limit entry
		if err := binary.Read(content, binary.NativeEndian, &limit); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		// Unlike the bare call, this stops Go from restoring the old limit of descriptors at execve.
		if err := syscall.Setrlimit(int(limit.Type), &syscall.Rlimit{Cur: limit.Soft, Max: limit.Hard}); err != nil {
			return fmt.Errorf("set the rlimit of type %d: %w", limit.Type, err)
		}
	}
}

// lockedMemory is our limit as we got it. libcontainer lifts it to load a device filter, and a later process would inherit that.
var lockedMemory = func() (limit unix.Rlimit) {
	_ = unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit)
	return limit
}()

// WithInherited adds what a process would have inherited from a runtime that had started no other.
func WithInherited(limits []configs.Rlimit) []configs.Rlimit {
	if slices.ContainsFunc(limits, func(l configs.Rlimit) bool { return l.Type == unix.RLIMIT_MEMLOCK }) {
		return limits
	}
	return append(limits, configs.Rlimit{Type: unix.RLIMIT_MEMLOCK, Soft: lockedMemory.Cur, Hard: lockedMemory.Max})
}
