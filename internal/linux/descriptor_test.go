package linux

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestASocketShowsItsDataItsPeerAndItsEnd(t *testing.T) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	ours, theirs := Pollable(fds[0], "ours"), Pollable(fds[1], "theirs")
	expect := func(when string, isReadable, hasHungUp bool) {
		t.Helper()
		if IsReadable(ours) != isReadable || HasHungUp(ours) != hasHungUp {
			t.Errorf("%s: readable %v, hung up %v", when, IsReadable(ours), HasHungUp(ours))
		}
	}
	expect("at first", false, false)
	if peer, err := Peer(ours); err != nil || int(peer.Pid) != os.Getpid() {
		t.Errorf("its peer is %v, %v", peer, err)
	}
	go func() { _, _ = theirs.WriteString("data") }()
	must(t, Await(ours, unix.POLLIN))
	expect("with data", true, false)
	must(t, theirs.Close())
	must(t, Await(ours, 0))
	expect("after the peer's close", true, true)
	must(t, ours.Close())
	expect("after its own", true, true)
	if Await(ours, 0) == nil {
		t.Error("a wait on a closed file does not fail")
	}
}
