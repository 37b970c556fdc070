// Package idrange hands out ranges of the node's user and group ids, so that no two containers have the same one
// unless they ask to.
//
// Each lease is a symbolic link in one folder, which is named FIRST.GROUP.HOLDER and leads to its holder's state
// folder. So a lease appears and goes in one step, whoever is killed, and no process has to stay to keep it.
package idrange

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hardened/internal/linux"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// A range has a container's ordinary ids, and then spares for the larger ones that its request names.
const (
	Ordinary = 65536
	Spares   = 64
	Size     = Ordinary + Spares
)

// version names the folder of the leases. A release that changes their form must still honour those in this one.
const version = "v1"

// ErrExhausted means that every range is taken.
var ErrExhausted = errors.New("no range of ids is free")

// Table is the node's leases.
type Table struct {
	// Dir has the leases, and Etc the node's passwd, group, subuid and subgid.
	Dir, Etc string
	// IsLive reports whether a holder still exists. It is asked only when no range is free.
	IsLive func(holder string) bool
}

// Claim is a request for a range.
type Claim struct {
	// Holder is the container's state folder.
	Holder string
	// Group is a name under which later containers may share the range.
	Group string
}

type lease struct {
	first         uint32
	group, holder uint64
}

const leaseName = "%d.%x.%x"

func (l lease) name() string { return fmt.Sprintf(leaseName, l.first, l.group, l.holder) }

func digest(text string) uint64 {
	hash := sha256.Sum256([]byte(text))
	return binary.BigEndian.Uint64(hash[:])
}

// Reserve returns the first id of a range that nobody has.
func (t Table) Reserve(claim Claim) (first uint32, err error) {
	return t.add(claim, t.findFree)
}

// Share is like Reserve, but returns the range of the claim's group if that has one.
func (t Table) Share(claim Claim) (first uint32, err error) {
	group := digest(claim.Group)
	return t.add(claim, func(leases []lease) (uint32, error) {
		if i := slices.IndexFunc(leases, func(l lease) bool { return l.group == group }); i >= 0 {
			return leases[i].first, nil
		}
		return t.findFree(leases)
	})
}

// Join adds a holder to a certain range, if the claim's group has that range.
func (t Table) Join(claim Claim, first uint32) (isJoined bool, _ error) {
	errNotTheirs := errors.New("not the group's range")
	group := digest(claim.Group)
	_, err := t.add(claim, func(leases []lease) (uint32, error) {
		if !slices.ContainsFunc(leases, func(l lease) bool { return l.group == group && l.first == first }) {
			return 0, errNotTheirs
		}
		return first, nil
	})
	if errors.Is(err, errNotTheirs) {
		return false, nil
	}
	return err == nil, err
}

// Regroup lets a further group join a range that the claim's holder has already.
func (t Table) Regroup(claim Claim, first uint32) error {
	_, err := t.add(claim, func([]lease) (uint32, error) { return first, nil })
	return err
}

// Release ends a holder's leases, if it has any. Its processes must have ended.
func (t Table) Release(holder string) error {
	leases, err := t.leases()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	own := digest(holder)
	for _, l := range leases {
		if l.holder == own {
			err = errors.Join(err, os.RemoveAll(t.path(l)))
		}
	}
	return err
}

func (t Table) folder() string { return filepath.Join(t.Dir, version) }

func (t Table) path(l lease) string { return filepath.Join(t.folder(), l.name()) }

// add chooses a range and writes its lease, under a lock.
func (t Table) add(claim Claim, choose func([]lease) (uint32, error)) (uint32, error) {
	if err := os.MkdirAll(t.folder(), 0o700); err != nil {
		return 0, err
	}
	lock, err := linux.OpenLocked(t.folder(), unix.LOCK_EX)
	if err != nil {
		return 0, err
	}
	defer lock.Close()
	defer func() { _ = linux.Flock(lock, unix.LOCK_UN) }() // a child that has not reached its execve shares the file
	leases, err := t.leases()
	if err != nil {
		return 0, err
	}
	first, err := choose(leases)
	if errors.Is(err, ErrExhausted) {
		first, err = choose(t.reclaim(leases))
	}
	if err != nil {
		return 0, err
	}
	err = os.Symlink(claim.Holder, t.path(lease{first, digest(claim.Group), digest(claim.Holder)}))
	if errors.Is(err, fs.ErrExist) { // left by a create of the same id that was killed
		err = nil
	}
	return first, err
}

func (t Table) leases() ([]lease, error) {
	entries, err := os.ReadDir(t.folder())
	leases := make([]lease, len(entries))
	for i, entry := range entries {
		l := &leases[i]
		if _, err := fmt.Sscanf(entry.Name(), leaseName, &l.first, &l.group, &l.holder); err != nil {
			return nil, fmt.Errorf("%s is no lease; remove it: %w", filepath.Join(t.folder(), entry.Name()), err)
		}
	}
	return leases, err
}

// reclaim ends the leases of holders that went without a release, and returns the rest.
func (t Table) reclaim(leases []lease) []lease {
	return slices.DeleteFunc(leases, func(l lease) bool {
		holder, err := os.Readlink(t.path(l))
		return err == nil && !t.IsLive(holder) && os.Remove(t.path(l)) == nil
	})
}
