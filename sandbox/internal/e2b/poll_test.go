package e2b

import (
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/e2b/envd"
	"hardened/sandbox/internal/errkind"
	"testing"
	"testing/synctest"
	"time"
)

func addWatcher(t *testing.T, ws *watchers, caller string) (string, *polledWatcher) {
	t.Helper()
	id, w, _, err := ws.add(access.Caller{Name: caller}, "sandbox")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.stop)
	return id, w
}

func TestACallersWatchersAreBoundedAndFreedWithTheirSandbox(t *testing.T) {
	ws := &watchers{all: map[string]*polledWatcher{}}
	var last *polledWatcher
	for range maxWatchersEach {
		_, last = addWatcher(t, ws, "alice")
	}
	_, _, _, err := ws.add(access.Caller{Name: "alice"}, "other")
	checkError(t, err, errkind.Busy, "64 watchers")
	addWatcher(t, ws, "bob")
	last.follow(func() (*envd.Change, error) { return nil, errkind.Ended })
	addWatcher(t, ws, "alice")
}

func TestAWatcherEndsAnHourAfterItsLastPoll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ws := &watchers{all: map[string]*polledWatcher{}}
		id, w := addWatcher(t, ws, "alice")
		time.Sleep(maxUnpolled / 2)
		_, _ = w.take()
		time.Sleep(maxUnpolled - time.Second)
		if _, err := ws.find("sandbox", id); err != nil {
			t.Error(err)
		}
		time.Sleep(2 * time.Second)
		_, err := ws.find("sandbox", id)
		checkError(t, err, errkind.NotFound, "no watcher")
	})
}

func TestAWatcherSaysThatItHasLostChanges(t *testing.T) {
	_, w := addWatcher(t, &watchers{all: map[string]*polledWatcher{}}, "alice")
	w.follow(func() (*envd.Change, error) { return &envd.Change{}, nil })
	if changes, err := w.take(); len(changes.GetEvents()) != maxPendingSize/changeSize || err != nil {
		t.Errorf("got %d changes, %v", len(changes.GetEvents()), err)
	}
	_, err := w.take()
	checkError(t, err, errkind.TooLarge, "too many changes")
}
