package linux

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestReadRegularStopsAtItsLimit(t *testing.T) {
	path := t.TempDir() + "/file"
	if err := os.WriteFile(path, []byte("abc"), 0o600); err != nil {
		t.Fatal(err)
	}
	for most, want := range map[int64]string{2: "ab", 3: "abc", 4: "abc"} {
		if got, err := ReadRegular(path, most); err != nil || string(got) != want {
			t.Errorf("at most %d: got %q, %v", most, got, err)
		}
	}
}

func TestReadRegularReadsNothingElse(t *testing.T) {
	dir := t.TempDir()
	if err := unix.Mkfifo(dir+"/pipe", 0o600); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]error{"/": ErrNotRegular, "/pipe": ErrNotRegular, "/missing": fs.ErrNotExist} {
		if _, err := ReadRegular(dir+name, 1); !errors.Is(err, want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
