package files

import (
	"crypto/rand"
	"errors"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/wire"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// sandbox has servers that answer each request with an empty reply.
type sandbox struct {
	mock
	t                *testing.T
	id               string
	servers, removes atomic.Int32
	// ignoresPings stands for a server that has been stopped.
	ignoresPings atomic.Bool
}

func withSandbox(t *testing.T, test func(*testing.T, *sandbox)) {
	synctest.Test(t, func(t *testing.T) {
		s := &sandbox{t: t, id: rand.Text()}
		s.mock = mock{state: lasting.Running, serve: s.answer}
		test(t, s)
		time.Sleep(keepTime)
		if synctest.Wait(); s.servers.Load() != 0 || idle.has(address{s.id, ""}) {
			t.Errorf("%d servers are left", s.servers.Load())
		}
	})
}

func (s *sandbox) answer(conn net.Conn) {
	s.servers.Add(1)
	defer s.servers.Add(-1)
	for {
		var request Request
		if _, err := wire.Read(conn, &request); err != nil {
			return
		}
		if request.Operation == Remove {
			s.removes.Add(1)
		} else if s.ignoresPings.Load() {
			continue
		}
		_ = wire.Write(conn, Reply{}, nil)
	}
}

func (s *sandbox) call(user string, wantDials int) {
	s.t.Helper()
	if err := For(&s.mock, s.id, user).Remove(s.t.Context(), "f"); err != nil || s.dials != wantDials {
		s.t.Fatalf("got %v after %d dials, want %d", err, s.dials, wantDials)
	}
}

func TestServerIsKeptBrieflyForItsUser(t *testing.T) {
	withSandbox(t, func(_ *testing.T, s *sandbox) {
		s.call("", 1)
		time.Sleep(keepTime - 1)
		s.call("", 1)
		s.call("root", 2)
		time.Sleep(keepTime + 1)
		s.call("", 3)
	})
}

func TestServerIsReplacedAtItsAge(t *testing.T) {
	withSandbox(t, func(_ *testing.T, s *sandbox) {
		for range maxAge/time.Second + 2 {
			s.call("", 1)
			time.Sleep(time.Second)
		}
		s.call("", 2)
	})
}

func TestKeptServerIsOnlyForItsOwnersRunningSandbox(t *testing.T) {
	withSandbox(t, func(t *testing.T, s *sandbox) {
		s.call("", 1)
		for want, other := range map[error]*mock{
			errkind.NotFound: {state: lasting.Running, refusal: errkind.NotFound},
			errkind.Ended:    {state: lasting.Paused},
		} {
			if err := For(other, s.id, "").Remove(t.Context(), "f"); !errors.Is(err, want) || s.removes.Load() != 1 {
				t.Errorf("got %v, want %v", err, want)
			}
		}
		s.call("", 1)
	})
}

func TestKeptServerThatFailsIsReplaced(t *testing.T) {
	withSandbox(t, func(t *testing.T, s *sandbox) {
		s.call("", 1)
		s.ignoresPings.Store(true)
		if s.call("", 2); s.removes.Load() != 2 {
			t.Errorf("two calls made %d requests", s.removes.Load())
		}
	})
}

func TestOnlySomeServersAreKept(t *testing.T) {
	withSandbox(t, func(t *testing.T, s *sandbox) {
		var exchanges []*exchange
		for range maxKept + 1 {
			x, _, err := For(&s.mock, s.id, "").open(t.Context(), Request{Operation: Remove, Path: []byte("f")})
			if err != nil {
				t.Fatal(err)
			}
			exchanges = append(exchanges, x)
		}
		for _, x := range exchanges {
			x.finish()
		}
		if synctest.Wait(); s.servers.Load() != maxKept {
			t.Errorf("%d are kept", s.servers.Load())
		}
	})
}
