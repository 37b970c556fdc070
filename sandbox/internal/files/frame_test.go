package files

import (
	"errors"
	"fmt"
	"hardened/sandbox/internal/errkind"
	"strings"
	"testing"
)

func TestAFrameHasAtMostOneChunk(t *testing.T) {
	for size, want := range map[int]error{ChunkSize: nil, ChunkSize + 1: errkind.Broken} {
		described := fmt.Sprintf(`{"file":{"path":"/f","kind":"file","size":%d}}`, size)
		_, _, err := readAll(t.Context(), answering(described+"\n"+strings.Repeat("x", size)))
		if !errors.Is(err, want) {
			t.Errorf("%d bytes: got the error %v, want %v", size, err, want)
		}
	}
}
