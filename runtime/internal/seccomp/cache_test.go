package seccomp

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func allowing(names ...string) *specs.LinuxSeccomp {
	return &specs.LinuxSeccomp{
		DefaultAction: specs.ActKillProcess,
		Syscalls:      []specs.LinuxSyscall{{Names: names, Action: specs.ActAllow}},
	}
}

func cached(t *testing.T, cache Cache, spec *specs.LinuxSeccomp) (Program, string) {
	t.Helper()
	program, err := cache.Program(spec)
	if err != nil {
		t.Fatal(err)
	}
	key, _ := cacheKey(spec)
	return program, filepath.Join(string(cache), key)
}

func TestCacheCompilesOnce(t *testing.T) {
	cache := Cache(t.TempDir())
	first, path := cached(t, cache, allowing("read"))
	before, _ := os.Stat(path)
	second, _ := cached(t, cache, allowing("read"))
	if after, _ := os.Stat(path); !bytes.Equal(first, second) || !os.SameFile(before, after) {
		t.Error("the entry was not reused")
	}
	if other, _ := cached(t, cache, allowing("write")); bytes.Equal(first, other) {
		t.Error("different rules gave the same program")
	}
}

func TestCacheNeverServesADamagedEntry(t *testing.T) {
	cache := Cache(t.TempDir())
	want, path := cached(t, cache, allowing("read"))
	_, otherPath := cached(t, cache, allowing("read", "mount"))
	entry, _ := os.ReadFile(path)
	another, _ := os.ReadFile(otherPath)
	flipped := bytes.Clone(entry)
	flipped[len(flipped)-1] ^= 0x7f
	for name, damaged := range map[string][]byte{
		"empty": nil, "cut": entry[:len(entry)-8], "flipped": flipped, "another's": another,
	} {
		if err := os.WriteFile(path, damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		if got, _ := cached(t, cache, allowing("read")); !bytes.Equal(got, want) {
			t.Errorf("%s entry was served", name)
		}
	}
}

func TestCacheIsBounded(t *testing.T) {
	cache := Cache(t.TempDir())
	for errno := range uint(maxCached + 10) {
		cached(t, cache, &specs.LinuxSeccomp{
			DefaultAction: specs.ActErrno, DefaultErrnoRet: &errno, Syscalls: allowing("read").Syscalls,
		})
	}
	if entries, _ := os.ReadDir(string(cache)); len(entries) != maxCached {
		t.Errorf("%d entries, want %d", len(entries), maxCached)
	}
}
