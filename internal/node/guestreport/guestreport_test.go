package guestreport

import (
	"bytes"
	"io"
	"strings"
	"testing"
)

// A container goes on writing version 1 for as long as it runs, whatever the monitor has become.
func TestVersion1KeepsItsLayout(t *testing.T) {
	want := make([]byte, 4112)
	want[0], want[8], want[16+8*165] = 1, 11, 2
	page, err := New()
	if err != nil {
		t.Fatal(err)
	}
	defer page.Close()
	writer := Writer{Page: page}
	for _, err := range []error{writer.Count(165), writer.Count(165), writer.SetStatus(11)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if got, _ := io.ReadAll(page); !bytes.Equal(got, want) {
		t.Errorf("wrote %x", bytes.TrimRight(got, "\x00"))
	}
	if got, err := Read(bytes.NewReader(want)); err != nil || got.Status != 11 || got.Calls[165] != 2 {
		t.Errorf("read %v, %v", got, err)
	}
	if page.Truncate(0) == nil || page.Truncate(2*size) == nil {
		t.Error("the page can be resized")
	}
	want[0] = 2
	if _, err := Read(bytes.NewReader(want)); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("a later version gave %v", err)
	}
}
