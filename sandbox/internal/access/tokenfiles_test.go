package access

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func tokenOf(word string) string { return word + strings.Repeat("-", minTokenLength-len(word)) }

func put(path, word string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(tokenOf(word)), 0o600))
}

// follow returns a check of whose a token is.
func follow(t *testing.T, places TokenPlaces) (expect func(word string, want Caller)) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("token files must be root's")
	}
	tokens, err := places.Read()
	must(t, err)
	return func(word string, want Caller) {
		t.Helper()
		if got, isKnown := tokens.Holder(tokenOf(word)); got != want || isKnown != (want != Caller{}) {
			t.Errorf("%s is the token of %+v, and not of %+v", word, got, want)
		}
	}
}

func TestAFolderIsFollowedAsKubernetesUpdatesASecret(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Chmod(dir, 0o777|os.ModeSticky), put(dir+"/..1/alice", "old"),
		os.Symlink("..1", dir+"/..data"), os.Symlink("..data/alice", dir+"/alice"))
	expect := follow(t, TokenPlaces{SubmitterDirs: []string{dir}})
	expect("old", alice)
	must(t, put(dir+"/..2/alice", "new"), put(dir+"/..2/bob", "his"), os.Symlink("..2", dir+"/..next"),
		os.Rename(dir+"/..next", dir+"/..data"), os.Symlink("..data/bob", dir+"/bob"))
	expect("old", Caller{})
	expect("new", alice)
	expect("his", bob)
}

func TestADoubtfulFileAdmitsNobodyAndHarmsNoOther(t *testing.T) {
	submitters, operators := t.TempDir(), t.TempDir()
	must(t, put(submitters+"/alice", "hers"), put(submitters+"/alice~", "backup"), put(submitters+"/.hidden", "hidden"),
		put(submitters+"/both", "low"), put(operators+"/both", "high"),
		put(submitters+"/one", "shared"), put(operators+"/two", "shared"),
		put(submitters+"/open", "open"), os.Chmod(submitters+"/open", 0o640),
		os.WriteFile(submitters+"/short", []byte(tokenOf("short")[1:]), 0o600))
	expect := follow(t, TokenPlaces{SubmitterDirs: []string{submitters}, OperatorDirs: []string{operators}})
	for _, word := range []string{"backup", "hidden", "low", "high", "shared", "open"} {
		expect(word, Caller{})
	}
	expect("hers", alice)
	must(t, os.Chmod(submitters, 0o775))
	expect("hers", Caller{})
}
