package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newSync fails the test if a value is logged. Each has "sesame" in it.
func newSync(t *testing.T) secretSync {
	t.Helper()
	var logged bytes.Buffer
	log.SetOutput(&logged)
	t.Cleanup(func() {
		log.SetOutput(os.Stderr)
		if strings.Contains(logged.String(), "sesame") {
			t.Errorf("a value is in the log:\n%s", &logged)
		}
	})
	s := secretSync{t.TempDir(), t.TempDir()}
	must(t, os.Chmod(s.to, 0o755))
	return s
}

// publish changes the volume as the kubelet does. It takes KEY=VALUE.
func publish(t *testing.T, s secretSync, pairs ...string) {
	t.Helper()
	version, err := os.MkdirTemp(s.from, "..version")
	must(t, err)
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		must(t, os.WriteFile(filepath.Join(version, key), []byte(value), 0o400))
	}
	link := filepath.Join(s.from, currentVersion)
	old, _ := os.Readlink(link)
	must(t, os.Symlink(filepath.Base(version), link+"_tmp"))
	must(t, os.Rename(link+"_tmp", link))
	if old != "" {
		must(t, os.RemoveAll(filepath.Join(s.from, old)))
	}
}

func requireFiles(t *testing.T, s secretSync, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(s.to)
	must(t, err)
	var got []string
	for _, entry := range entries {
		if entry.Name() != claimsDir {
			content, _ := os.ReadFile(s.path(entry.Name()))
			got = append(got, fmt.Sprintf("%s=%s %o", entry.Name(), content, stat(t, s.path(entry.Name())).Mode()))
		}
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("the node has %q, want %q", got, want)
	}
}

func stat(t *testing.T, path string) os.FileInfo {
	t.Helper()
	info, err := os.Lstat(path)
	must(t, err)
	return info
}

func TestFilesFollowTheSecret(t *testing.T) {
	s := newSync(t)
	publish(t, s, ".dot=sesame", "api=sesame-1", "same=sesame")
	must(t, s.once())
	requireFiles(t, s, ".dot=sesame 600", "api=sesame-1 600", "same=sesame 600")
	if mode := stat(t, s.to).Mode().Perm(); mode != 0o700 {
		t.Errorf("the folder has mode %o", mode)
	}

	same := stat(t, s.path("same"))
	reader, err := os.Open(s.path("api"))
	must(t, err)
	defer reader.Close()
	publish(t, s, "api=sesame-2", "same=sesame")
	must(t, s.once())
	requireFiles(t, s, "api=sesame-2 600", "same=sesame 600")
	if content, _ := io.ReadAll(reader); string(content) != "sesame-1" {
		t.Errorf("a file changed under its reader, to %q", content)
	}
	if !os.SameFile(same, stat(t, s.path("same"))) {
		t.Error("an unchanged key was written again")
	}

	publish(t, s)
	must(t, s.once())
	requireFiles(t, s)
}

func TestTheNodesOwnFilesAreLeftAlone(t *testing.T) {
	s := newSync(t)
	must(t, os.WriteFile(s.path("own"), []byte("mine"), 0o400))
	publish(t, s, "own=sesame", "web=sesame")
	err := s.once()
	if err == nil || !strings.Contains(err.Error(), "did not write "+s.path("own")) ||
		strings.Contains(err.Error(), "sesame") {
		t.Errorf("got the error %v", err)
	}
	requireFiles(t, s, "own=mine 400", "web=sesame 600")

	publish(t, s)
	must(t, s.once())
	must(t, os.WriteFile(s.path("web"), []byte("mine now"), 0o600))
	must(t, s.once())
	requireFiles(t, s, "own=mine 400", "web=mine now 600")
}

func TestDamageIsRepaired(t *testing.T) {
	s := newSync(t)
	publish(t, s, "gone=sesame", "open=sesame")
	must(t, s.once())
	must(t, os.Remove(s.path("gone")))
	must(t, os.Chmod(s.path("open"), 0o644))
	must(t, os.WriteFile(s.path(stagedSecret), []byte("ses"), 0o600))
	must(t, s.once())
	requireFiles(t, s, "gone=sesame 600", "open=sesame 600")
}

func TestAnUnreadableVolumeRemovesNothing(t *testing.T) {
	s := newSync(t)
	publish(t, s, "api=sesame")
	must(t, s.once())
	must(t, os.Remove(filepath.Join(s.from, currentVersion)))
	if s.once() == nil {
		t.Error("no error")
	}
	requireFiles(t, s, "api=sesame 600")
}

func TestTwoWritersLoseNoKeyWhileTheSecretChanges(t *testing.T) {
	s := newSync(t)
	publish(t, s, "api=sesame")
	var writers sync.WaitGroup
	for range 2 {
		writers.Go(func() {
			for range 50 {
				err := s.once()
				if _, missing := os.Stat(s.path("api")); err != nil || missing != nil {
					t.Error(err, missing)
				}
			}
		})
	}
	defer writers.Wait()
	for i := range 50 {
		publish(t, s, fmt.Sprint("api=sesame-", i))
	}
}
