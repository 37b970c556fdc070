package roots

import (
	"fmt"
	"hardened/internal/jsonfile"
	"hardened/internal/node/rootfile"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

func sourceOf(t *testing.T, store *Store, config *rootfile.Config, name string) source {
	t.Helper()
	from, err := store.sourceOf(config, name)
	must(t, err)
	return from
}

func readRecord(t *testing.T, store *Store, config *rootfile.Config, name string) record {
	t.Helper()
	return store.read(sourceOf(t, store, config, name))
}

// lookAgain prunes when a template was last checked that long ago, and waits for any look that this starts.
func lookAgain(t *testing.T, store *Store, config *rootfile.Config, name string, age time.Duration) {
	t.Helper()
	from := sourceOf(t, store, config, name)
	made := store.read(from)
	made.Checked = time.Now().Add(-age)
	must(t, jsonfile.Write(store.recordPath(from), made))
	must(t, store.Prune(config, nil))
	_, _, _ = store.sources.Do(from.name, func() (any, error) { return nil, nil })
}

// pass makes all that a store has older.
func pass(t *testing.T, store *Store, age time.Duration) {
	t.Helper()
	for layer, when := range store.handedOut {
		store.handedOut[layer] = when.Add(-age)
	}
	for _, name := range (&tree{dir: store.dir}).glob("*/*") {
		must(t, os.Chtimes(filepath.Join(store.dir, name), time.Time{}, time.Now().Add(-time.Hour)))
	}
}

func TestATagIsLookedUpAgainAfterAnHour(t *testing.T) {
	server, store := newRegistry(t), newStore(t)
	config := configOf(t, "%s", server.push(t, imageOf(t, runtime.GOARCH, layer{"a": "first"})))
	want := func(content string) {
		t.Helper()
		wantFiles(t, mounted(t, prepare(t, store, config, "a")), map[string]string{"a": content})
	}
	want("first")
	lookAgain(t, store, config, "a", tagLife)
	if got := server.blobs.Load(); got != 2 {
		t.Errorf("%d downloads of two blobs", got)
	}
	server.push(t, imageOf(t, runtime.GOARCH, layer{"a": "second"}))
	lookAgain(t, store, config, "a", tagLife-time.Minute)
	want("first")
	lookAgain(t, store, config, "a", tagLife)
	want("second")
	server.on(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusForbidden)
		return true
	})
	lookAgain(t, store, config, "a", tagLife)
	want("second")
}

func TestPruneKeepsWhatIsNamedInUseOrJustHandedOut(t *testing.T) {
	system, store := newSystem(t), newStore(t)
	key := newRegistry(t).push(t, imageOf(t, runtime.GOARCH, layer{"a": "a"}))
	named, unnamed := configOf(t, "%stoolchain = %q", key, system), configOf(t, "toolchain = '/nonexistent'")
	image, base := prepare(t, store, named, "a"), prepare(t, store, named, "base")
	want := func(layers int, config *rootfile.Config, inUse ...Base) {
		t.Helper()
		must(t, store.Prune(config, inUse))
		if got := strings.Fields(namesIn(t, filepath.Join(store.dir, layersName))); len(got) != layers {
			t.Fatalf("got %q, want %d layers", got, layers)
		}
	}
	pass(t, store, grace-time.Minute)
	want(3, named)
	pass(t, store, time.Minute)
	want(3, named)
	prepare(t, store, named, "a")
	pass(t, store, grace-time.Minute)
	want(3, unnamed, base)
	pass(t, store, time.Minute)
	want(1, unnamed, image)
	want(0, unnamed)
	wantEmpty(t, store)
	wantFiles(t, system, map[string]string{"usr/bin/tool": "tool"})
	wantFiles(t, mounted(t, prepare(t, store, named, "a")), map[string]string{"a": "a"})
}

func TestOpenRemovesWhatAKilledServiceLeft(t *testing.T) {
	store := newStore(t)
	put(t, store.newPart(), "files/half", "", 0o644)
	_, err := Open(store.dir)
	must(t, err)
	wantEmpty(t, store)
}

func TestAStoredRecordIsReadWithNoRegistry(t *testing.T) {
	store, config := newStore(t), configOf(t, "templates.a.image = 'localhost:1/image:tag'")
	put(t, "/", store.recordPath(sourceOf(t, store, config, "a")), contentOf("testdata/record-1.json"), 0o600)
	if got := fmt.Sprint(prepare(t, store, config, "a")); got != "{[/var] [PATH=/bin]}" {
		t.Errorf("got %s", got)
	}
}
