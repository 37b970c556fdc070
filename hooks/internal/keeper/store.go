package keeper

import (
	"encoding/json"
	"errors"
	"fmt"
	"hardened/internal/fdpass"
	"hardened/internal/linux"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// timeout is how long the monitor waits for a keeper that has stopped reading, before it takes that for lost.
const timeout = 5 * time.Second

// Store is the monitor's side of the keeper. What has been put in it survives the monitor's death from that moment.
// The zero value is for a monitor that has no keeper.
type Store struct {
	// Cause says how the last monitor ended, and is empty for the first.
	Cause string
	lost  chan struct{}

	mu        sync.Mutex
	conn      *net.UnixConn
	isLost    bool
	inherited itemSet
	// copies repeats what the keeper has, with descriptors of its own, for the next keeper. It is nil if there is none.
	copies    itemSet
	lock      *os.File
	keeperPID int
}

// Join receives all that the last monitor left.
func Join() (*Store, error) {
	conn, err := fdpass.UnixConn(connFD)
	if err != nil {
		return nil, errors.New(Command + " is for the keeper's own use")
	}
	// The keeper made the socket. If it has died already, our parent is another process.
	keeper, err := linux.Peer(conn)
	if err != nil {
		return nil, err
	}
	unix.CloseOnExec(lockFD)
	_ = unix.Close(programFD)
	s, err := join(conn)
	if err != nil {
		return nil, err
	}
	s.lock = os.NewFile(lockFD, "lock")
	s.keeperPID = int(keeper.Pid)
	return s, nil
}

func join(conn *net.UnixConn) (*Store, error) {
	inherited, cause, err := receiveItems(conn)
	if err != nil {
		return nil, fmt.Errorf("take over from the keeper: %w", err)
	}
	s := &Store{Cause: cause, conn: conn, inherited: inherited, copies: itemSet{}, lost: make(chan struct{})}
	for _, m := range inherited.messages() {
		s.copies.applyCopy(m)
	}
	go func() {
		defer close(s.lost)
		_, _ = conn.Read(make([]byte, 1)) // a keeper sends nothing more
	}()
	return s, nil
}

// Lost is closed once the keeper has died, or has stopped reading.
func (s *Store) Lost() <-chan struct{} { return s.lost }

// IsLost reports whether there was a keeper, and no message reaches it any more.
func (s *Store) IsLost() bool {
	s.send(nil, message{verb: drop, name: "nothing"})
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.isLost
}

// Ready tells the keeper that this monitor serves the node.
func (s *Store) Ready() { s.send(nil, message{verb: ready}) }

// Fail tells the keeper why this monitor is about to end.
func (s *Store) Fail(cause error) {
	s.send(nil, message{verb: failed, item: item{data: []byte(cause.Error())}})
}

func (s *Store) send(isClosed *bool, m message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == nil || isClosed != nil && *isClosed {
		return
	}
	if m.verb == drop && m.name == "" {
		*isClosed = true
		s.inherited.apply(m)
	}
	if m.verb == put || m.verb == drop {
		s.copies.applyCopy(m)
	}
	if errors.Join(s.conn.SetWriteDeadline(time.Now().Add(timeout)), m.send(s.conn)) != nil {
		_ = s.conn.Close()
		s.isLost = true
	}
}

// Owners lists those that the last monitor left something of, and that have a prefix.
func (s *Store) Owners(prefix string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return keysAfter(s.inherited, prefix)
}

// keysAfter lists, in order, what follows a prefix in the keys that have it.
func keysAfter[V any](byName map[string]V, prefix string) (rests []string) {
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			rests = append(rests, rest)
		}
	}
	return rests
}

// Bucket is one owner's part of a store, or a part of that.
type Bucket struct {
	store         *Store
	owner, prefix string
	isClosed      *bool
}

// Bucket should be called once for each owner.
func (s *Store) Bucket(owner string) Bucket {
	return Bucket{store: s, owner: owner, isClosed: new(bool)}
}

// Part returns a bucket inside this one.
func (b Bucket) Part(name string) Bucket {
	b.prefix += name + "/"
	return b
}

// Put keeps a value as JSON, with copies of some descriptors, in place of what had that name.
func (b Bucket) Put(name string, value any, fds ...int) {
	if b.store.copies == nil {
		return
	}
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // only a type can be at fault
	}
	b.store.send(b.isClosed, message{put, b.owner, b.prefix + name, item{data, fds}})
}

// Drop removes an item, and closes the keeper's copies of its descriptors.
func (b Bucket) Drop(name string) {
	b.store.send(b.isClosed, message{verb: drop, owner: b.owner, name: b.prefix + name})
}

// Close drops all that is the owner's, for good.
func (b Bucket) Close() { b.store.send(b.isClosed, message{verb: drop, owner: b.owner}) }

// Names lists the items that the last monitor left in the bucket, and that have not been taken.
func (b Bucket) Names() []string {
	b.store.mu.Lock()
	defer b.store.mu.Unlock()
	return keysAfter(b.store.inherited[b.owner], b.prefix)
}

// Take reads an item that the last monitor left, and gives the caller its descriptors. The keeper still has it.
// A value that cannot be read counts as missing.
func (b Bucket) Take(name string, value any) (fds []int, ok bool) {
	b.store.mu.Lock()
	defer b.store.mu.Unlock()
	left, ok := b.store.inherited[b.owner][b.prefix+name]
	if !ok || value != nil && json.Unmarshal(left.data, value) != nil {
		return nil, false
	}
	delete(b.store.inherited[b.owner], b.prefix+name)
	return left.fds, true
}

// FDs returns the descriptors of files that the caller keeps open, without changing their mode.
// It leaves out those that are nil or closed.
func FDs[File syscall.Conn](files ...File) (fds []int) {
	for _, file := range files {
		_ = linux.Control(file, func(fd int) error {
			fds = append(fds, fd)
			return nil
		})
	}
	return fds
}
