package collect

import (
	"bytes"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"testing"
)

func TestATailGrowsOnlyAsFarAsItMay(t *testing.T) {
	const most, piece, pieces = 64 << 10, 1 << 10, 100
	for room, want := range map[int]int{0: leastKept, most - 1: most - piece, most: most, 2 * most: most} {
		held := 0
		output := New(most, 0, func(size int) error {
			if held+size > room {
				return errkind.Busy
			}
			held += size
			return nil
		})
		for i := range byte(pieces) {
			output.add(lasting.Output{Offset: output.Offset, Data: bytes.Repeat([]byte{i}, piece)})
		}
		kept, omitted := output.Stdout.End()
		if len(kept) != want || omitted != int64(pieces*piece-want) || kept[want-1] != pieces-1 || held > want {
			t.Errorf("with room for %d: %d kept, %d omitted and %d held", room, len(kept), omitted, held)
		}
	}
}
