package idmap

import (
	"hardened/runtime/internal/idrange"
	"math"
	"math/rand/v2"
	"os"
	"testing"
)

// The kernel takes less than a page of lines, of which none may overlap another on either side.
func TestTheMappingsForFilesAreOnesThatTheKernelTakes(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		first := idrange.Ordinary + random.Uint32N(math.MaxUint32-idrange.Ordinary-idrange.Size)
		wanted := []uint32{idrange.Ordinary, first + 1, first + idrange.Size, math.MaxUint32 - 1}[random.IntN(5):]
		for range idrange.Spares {
			wanted = append(wanted, 1e9+random.Uint32N(3e9))
		}
		own := ordinaryMappings(first).with(wanted)
		all := own.forFiles()
		users, err := openNamespace(-1)
		if err != nil {
			t.Fatal(err)
		}
		err = users.setMappings(all)
		users.close()
		if err != nil {
			t.Fatalf("%v: %v", all, err)
		}
		for _, id := range append(wanted, 0, 65535, 70000, first-1) {
			want, isOwn := own.onNode(id)
			if !isOwn {
				want = id
			}
			if got, _ := all.onNode(id); got != want {
				t.Errorf("the id %d is %d on the node, want %d", id, got, want)
			}
		}
	}
}
