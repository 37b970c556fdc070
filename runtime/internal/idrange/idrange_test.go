package idrange

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

const pool = 1 << 20

// newTable has room for some ranges, and a node with further lines in its files.
func newTable(t *testing.T, ranges int, files map[string]string) Table {
	table := Table{Dir: t.TempDir(), Etc: t.TempDir(), IsLive: func(string) bool { return true }}
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(table.Etc, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for name, text := range files {
		write(name, text)
	}
	if ranges > 0 {
		write("subuid", fmt.Sprintf("hardened:%d:%d\r\n%s", pool, ranges*Size, files["subuid"]))
	}
	return table
}

// drain reserves every range that is free, and returns them in order.
func drain(t *testing.T, table Table) (firsts []uint32) {
	for {
		first, err := table.Reserve(Claim{Holder: fmt.Sprint("/", t.Name(), len(firsts))})
		if errors.Is(err, ErrExhausted) {
			return slices.Sorted(slices.Values(firsts))
		}
		if err != nil {
			t.Fatal(err)
		}
		firsts = append(firsts, first)
	}
}

func expect(t *testing.T, got []uint32, want ...uint32) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got the ranges %d, want %d", got, want)
	}
}

func TestNoRangeHasAnIDOfTheNodes(t *testing.T) {
	for name, line := range map[string]string{
		"passwd": "a:x:%d:0::/:/bin/sh\n", "group": "a:x:%d:\n", "subuid": "a:%d:1\n", "subgid": "a:%d:1\n",
	} {
		for id, left := range map[int][]uint32{
			pool - 1: {pool, pool + Size}, pool: {pool + Size}, pool + Size - 1: {pool + Size}, pool + Size: {pool},
		} {
			expect(t, drain(t, newTable(t, 2, map[string]string{name: fmt.Sprintf(line, id)})), left...)
		}
	}
}

func TestAPoolEndsAtTheIDsThatAreReserved(t *testing.T) {
	const highest = 1<<32 - 2
	lines := fmt.Sprintf("hardened:0:%d\nhardened:%d:%d\n", Ordinary+Size, highest-Size+1, Size)
	expect(t, drain(t, newTable(t, 0, map[string]string{"subuid": lines})), Ordinary, highest-Size+1)
	lines = fmt.Sprintf("hardened:%d:%d", highest-Size+2, Size)
	expect(t, drain(t, newTable(t, 0, map[string]string{"subuid": lines})))
}

func TestALineThatGivesNoRangeIsNamed(t *testing.T) {
	for line, want := range map[string]string{
		"hardened:1000000000:65536": "hold not even one",
		"hardened:abc:1":            "hardened:FIRST:COUNT",
		"hardened 1000000000 65600": "hardened:FIRST:COUNT",
	} {
		_, err := newTable(t, 0, map[string]string{"subuid": line}).Reserve(Claim{Holder: "/a"})
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestTheDefaultPoolHoldsWhatTheManualSays(t *testing.T) {
	first, err := newTable(t, 0, nil).Reserve(Claim{Holder: "/a"})
	if err != nil || int64(first) < defaultPool.first || int64(first)+Size > defaultPool.end {
		t.Errorf("got %d, %v", first, err)
	}
	if ranges := (defaultPool.end - defaultPool.first) / Size; ranges != 2242 {
		t.Errorf("it holds %d ranges", ranges)
	}
}

func TestAGroupKeepsItsRangeUntilItsLastHolderGoes(t *testing.T) {
	table := newTable(t, 1, nil)
	first, reserveErr := table.Reserve(Claim{"/a", "pod"})
	shared, shareErr := table.Share(Claim{"/b", "pod"})
	isJoined, joinErr := table.Join(Claim{"/c", "pod"}, first)
	if err := errors.Join(reserveErr, shareErr, joinErr); err != nil || shared != first || !isJoined {
		t.Fatalf("got %d, %d, %v, %v", first, shared, isJoined, err)
	}
	for group, id := range map[string]uint32{"other": first, "pod": first + 1} {
		if isJoined, err := table.Join(Claim{"/d", group}, id); isJoined || err != nil {
			t.Errorf("joining %d of %s gave %v, %v", id, group, isJoined, err)
		}
	}
	for _, holder := range []string{"/a", "/c", "/b"} {
		if _, err := table.Reserve(Claim{"/e", "pod"}); !errors.Is(err, ErrExhausted) {
			t.Errorf("while %s holds it: %v", holder, err)
		}
		if err := table.Release(holder); err != nil {
			t.Fatal(err)
		}
	}
	expect(t, drain(t, table), pool)
}

func TestCreatesAtOnceGetDifferentRanges(t *testing.T) {
	const count = 32
	table := newTable(t, count, nil)
	firsts := make([]uint32, count)
	var creates sync.WaitGroup
	for i := range count {
		creates.Go(func() { firsts[i], _ = table.Reserve(Claim{Holder: fmt.Sprint("/", i)}) })
	}
	creates.Wait()
	slices.Sort(firsts)
	if firsts[0] != pool || len(slices.Compact(firsts)) != count {
		t.Errorf("got %d", firsts)
	}
}

// The fixture has the name and the target of each link. Its ranges do not line up with today's pool.
func TestLeasesOfVersion1AreHonoured(t *testing.T) {
	table := newTable(t, 4, nil)
	fixture, err := os.ReadFile("testdata/leases-v1.txt")
	err = errors.Join(err, os.Mkdir(filepath.Join(table.Dir, "v1"), 0o700))
	for line := range strings.Lines(string(fixture)) {
		link := strings.Fields(line)
		err = errors.Join(err, os.Symlink(link[1], filepath.Join(table.Dir, "v1", link[0])))
	}
	shared, shareErr := table.Share(Claim{"/run/c", "pod:team/a"})
	if err = errors.Join(err, shareErr, table.Release("/run/c")); err != nil || shared != pool+1 {
		t.Fatalf("got %d, %v", shared, err)
	}
	t.Run("both live", func(t *testing.T) { expect(t, drain(t, table), pool+2*Size) })
	table.IsLive = func(holder string) bool { return holder != "/run/b" }
	t.Run("one has gone", func(t *testing.T) { expect(t, drain(t, table), pool+3*Size) })
	if err := table.Release("/run/a"); err != nil {
		t.Fatal(err)
	}
	t.Run("one is released", func(t *testing.T) { expect(t, drain(t, table), pool, pool+Size) })
}
