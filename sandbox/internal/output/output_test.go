package output

import (
	"hardened/sandbox/internal/explain"
	"slices"
	"strings"
	"testing"
)

func TestTheCrashLineIsCutWhereverTheChunksEnd(t *testing.T) {
	const before, after = "\x1e \x1ehardened-crash of its own\nhalf a line", "more\x1ehard"
	stderr := []byte(before + explain.CrashMark + " b 0 0 1139\n" + after)
	for size := 1; size <= len(stderr); size++ {
		var rest strings.Builder
		filter := &CrashFilter{Rest: &rest}
		for chunk := range slices.Chunk(stderr, size) {
			_, _ = filter.Write(chunk)
		}
		if crash := filter.Finish(); crash == nil || rest.String() != before+after {
			t.Errorf("in chunks of %d: got %v and %q", size, crash, rest.String())
		}
	}
}

func TestAFloodLeavesItsStartAndItsEnd(t *testing.T) {
	passed := 0
	capture := NewCapture(5, func(chunk []byte) { passed += len(chunk) })
	_, _ = capture.Write([]byte("first line"))
	if capture.Ends() != "first line" || capture.Start(9) != "first" {
		t.Errorf("got %q and %q", capture.Ends(), capture.Start(9))
	}
	for range 1000 {
		_, _ = capture.Write(make([]byte, 1000))
	}
	_, _ = capture.Write([]byte("last"))
	ends := capture.Ends()
	if !strings.HasPrefix(ends, "first\n…") || !strings.HasSuffix(ends, "last") || len(ends) > 3*endSize ||
		int64(passed) != capture.Size() {
		t.Errorf("kept %d bytes, and passed on %d of %d", len(ends), passed, capture.Size())
	}
}
