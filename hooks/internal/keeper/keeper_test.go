package keeper

import (
	"fmt"
	"hardened/internal/fdpass"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func connPair() (*net.UnixConn, *net.UnixConn) {
	ours, theirs, err := fdpass.SocketPair(syscall.SOCK_STREAM)
	defer must(theirs, err).Close()
	return ours, must(net.FileConn(theirs)).(*net.UnixConn)
}

// live runs one monitor's life under the keeper.
func (k *keeper) live(acts func(*Store)) {
	ours, theirs := connPair()
	go func() {
		defer theirs.Close()
		s := must(join(theirs))
		defer s.copies.clear()
		acts(s)
	}()
	_ = k.items.send(ours, "a test")
	k.listen(ours, new(life), nil)
}

func TestTheNextMonitorGetsTheLastOfEachItem(t *testing.T) {
	k, large := &keeper{items: itemSet{}}, strings.Repeat("x", 1<<20)
	k.live(func(s *Store) {
		one, two := s.Bucket("container one"), s.Bucket("container two")
		one.Put("a", "old")
		one.Put("a", large)
		one.Part("part").Put("b", "inner")
		one.Put("c", "dropped")
		one.Drop("c")
		two.Put("a", "early")
		two.Close()
		two.Part("part").Put("a", "too late")
		_, _ = s.conn.Write([]byte{byte(put), 0, 0, 0, 9}) // it dies in the middle of a message
	})
	k.live(func(s *Store) {
		one := s.Bucket("container one")
		var a string
		got := fmt.Sprint(s.Owners("container "), one.Names(), one.Part("part").Names())
		if got != "[one] [a part/b] [b]" {
			t.Error(got)
		}
		if _, ok := one.Take("a", &a); !ok || a != large {
			t.Errorf("it got %.10q", a)
		}
	})
}

func TestAFileIsHeldUntilItIsDropped(t *testing.T) {
	k := &keeper{items: itemSet{}}
	from, into, err := os.Pipe()
	defer must(from, err).Close()
	k.live(func(s *Store) { s.Bucket("owner").Put("pipe", nil, FDs(into, nil)...) })
	_ = into.Close()
	k.live(func(s *Store) {
		fds, _ := s.Bucket("owner").Take("pipe", nil)
		_, _ = syscall.Write(fds[0], []byte("still open"))
		_ = syscall.Close(fds[0])
	})
	k.live(func(s *Store) { s.Bucket("owner").Close() })
	if got := string(must(io.ReadAll(from))); got != "still open" {
		t.Errorf("got %q", got)
	}
}

func TestTheWireFormatIsFixed(t *testing.T) {
	ours, theirs := connPair()
	_, _ = message{put, "o", "na", item{data: []byte("dat")}}.send(ours), ours.Close()
	got := fmt.Sprintf("%q %d", must(io.ReadAll(theirs)), []verb{put, drop, over, ready, failed})
	if got != `"\x01\x00\x00\x00\x01\x00\x00\x00\x02\x00\x00\x00\x03onadat" [1 2 3 4 5]` {
		t.Error(got)
	}
}
