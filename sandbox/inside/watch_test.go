package inside

import (
	"context"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/files"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func (h home) watch(path string, isRecursive bool) *files.Watcher {
	ctx, cancel := context.WithTimeout(h.t.Context(), time.Minute)
	h.t.Cleanup(cancel)
	w, err := h.Watch(ctx, path, isRecursive)
	must(h.t, err)
	return w
}

// changes has those up to now, as "action name".
func (h home) changes(w *files.Watcher) (seen []string) {
	h.t.Helper()
	h.shell("mkdir w/end; rmdir w/end")
	for {
		change, err := w.Next()
		must(h.t, err)
		if change.Name != "end" {
			seen = append(seen, string(change.Action)+" "+change.Name)
		} else if change.Action == "remove" {
			return slices.Compact(seen)
		}
	}
}

func (h home) expectChanges(w *files.Watcher, want string) {
	h.t.Helper()
	if got := strings.Join(h.changes(w), ", "); got != want {
		h.t.Errorf("got %q, want %q", got, want)
	}
}

func TestWatch(t *testing.T) {
	h := newHome(t)
	h.shell("mkdir -p w/sub")
	w := h.watch("w", false)
	h.shell("cd w; echo >a; chmod 600 a; mv a b; rm b; echo >sub/unseen")
	h.expectChanges(w, "create a, write a, chmod a, rename a, create b, remove b")
	h.put("w/put", "new", nil)
	h.expectChanges(w, "create put, write put")
	h.put("w/put", "again", nil)
	if change, err := w.Next(); err != nil || change.Action != "write" || change.File.Size != 5 {
		t.Errorf("got %+v, %v", change, err)
	}
	h.shell("mv w gone")
	expectError(t, errorOf(w.Next()), errkind.NotFound, fs.ErrNotExist)
	expectError(t, errorOf(h.Watch(t.Context(), "gone/put", false)), errkind.Invalid)
	expectError(t, errorOf(h.Watch(t.Context(), "w", false)), errkind.NotFound)
}

func TestWatchFollowsFolders(t *testing.T) {
	h := newHome(t)
	h.shell("mkdir -p w/old/deep outside; ln -s ../outside w/link")
	w := h.watch("w", true)
	h.shell(": >w/old/deep/a; : >outside/unseen")
	h.expectChanges(w, "create old/deep/a")
	h.shell("mkdir -p w/new/deep; : >w/new/deep/b")
	if got := h.changes(w); !slices.Contains(got, "create new/deep/b") {
		t.Errorf("got %q", got)
	}
	h.shell("mv w/new w/moved; mv w/old left")
	h.expectChanges(w, "rename new, create moved, rename old")
	h.shell("rm left/deep/a w/moved/deep/b")
	h.expectChanges(w, "remove moved/deep/b")
}

func TestWatchSaysWhenChangesAreLost(t *testing.T) {
	h := newHome(t)
	h.shell("mkdir w; touch w/0 w/1")
	queue, err := strconv.Atoi(h.shell("cat /proc/sys/fs/inotify/max_queued_events"))
	must(t, err)
	w := h.watch("w", false)
	for i := range queue + 20_000 { // the connection holds some
		must(t, os.Chmod(h.path("w/"+strconv.Itoa(i%2)), 0o600))
	}
	for err == nil {
		_, err = w.Next()
	}
	expectError(t, err, errkind.Busy)
}

func TestCloseEndsAWaitForChanges(t *testing.T) {
	w := newHome(t).watch("", true)
	time.AfterFunc(20*time.Millisecond, func() { _ = w.Close() })
	expectError(t, errorOf(w.Next()), errkind.Ended)
}
