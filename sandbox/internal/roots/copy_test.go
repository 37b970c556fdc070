package roots

import (
	"context"
	"errors"
	"fmt"
	"hardened/sandbox/internal/errkind"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// describe lists all that a copy must keep.
func describe(t *testing.T, dir string) string {
	t.Helper()
	var text strings.Builder
	firstNames := map[uint64]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		must(t, err)
		path := filepath.Join(dir, name)
		var info unix.Stat_t
		must(t, unix.Lstat(path, &info))
		if firstNames[info.Ino] == "" {
			firstNames[info.Ino] = name
		}
		target, _ := os.Readlink(path)
		fmt.Fprintf(&text, "%s = %s %o %d:%d %d %v %q", name, firstNames[info.Ino], info.Mode, info.Uid, info.Gid,
			info.Rdev, info.Mtim, target)
		if entry.Type().IsRegular() {
			fmt.Fprintf(&text, " %d %s", info.Size, hash(contentOf(path)))
		}
		buffer := make([]byte, longestAttribute)
		length, err := unix.Llistxattr(path, buffer)
		must(t, err)
		for _, key := range slices.Sorted(strings.SplitSeq(string(buffer[:length]), "\x00")) {
			if length, err := unix.Lgetxattr(path, key, buffer); err == nil {
				fmt.Fprintf(&text, " %s=%q", key, buffer[:length])
			}
		}
		text.WriteString("\n")
		return nil
	}))
	return text.String()
}

func TestACopyGoesOnWhereASandboxWas(t *testing.T) {
	system := newSystem(t)
	put(t, system, "usr/share/folder/kept", "kept", 0o644)
	put(t, system, "usr/share/folder/secret", "secret", 0o600)
	put(t, system, "usr/share/emptied/old", "old", 0o644)
	base := prepare(t, newStore(t), configOf(t, "toolchain = %q", system), "base")
	first, second, outside := t.TempDir(), t.TempDir(), t.TempDir()
	root := mountedIn(t, first, base)
	put(t, outside, "file", "outside", 0o600)
	put(t, root, "setuid", "program", 0o755)
	put(t, root, "sparse", "start", 0o640)
	sparse, err := os.OpenFile(root+"/sparse", os.O_WRONLY, 0)
	must(t, err)
	_, err = sparse.WriteAt([]byte("middle"), 2<<20)
	const capability = "\x01\x00\x00\x02\x00\x20\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	must(t, errors.Join(err, sparse.Truncate(4<<20), sparse.Close(),
		os.Rename(root+"/usr/share/folder", root+"/moved"), os.Remove(root+"/usr/bin/tool"),
		os.RemoveAll(root+"/usr/share/emptied"), os.Mkdir(root+"/usr/share/emptied", 0o700),
		os.Chown(root+"/setuid", 7, 8), os.Chmod(root+"/setuid", fs.ModeSetuid|0o755),
		unix.Setxattr(root+"/setuid", "security.capability", []byte(capability), 0),
		unix.Setxattr(root+"/tmp", "user.note", nil, 0), os.Link(root+"/setuid", root+"/tmp/again"),
		os.Symlink(outside, root+"/folder-link"), os.Symlink(outside+"/file", root+"/link"),
		os.Lchown(root+"/link", 9, 9), unix.Mkfifo(root+"/fifo", 0o666),
		unix.Mknod(root+"/socket", unix.S_IFSOCK|0o600, 0), os.Chtimes(root+"/tmp", time.Unix(1, 2), time.Unix(3, 4))))
	before := describe(t, outside)

	size, err := Copy(t.Context(), second+"/upper", first+"/upper", math.MaxInt64)
	must(t, err)
	if got, want := describe(t, second+"/upper"), describe(t, first+"/upper"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	var info unix.Stat_t
	must(t, unix.Stat(second+"/upper/sparse", &info))
	if size > 1<<20 || info.Blocks*sector > 1<<20 || describe(t, outside) != before {
		t.Errorf("holes were filled, or a link was followed: %d bytes, %d blocks", size, info.Blocks)
	}
	wantFiles(t, mountedIn(t, second, base), map[string]string{
		"moved/kept": "kept", "moved/secret": "missing", "usr/share/folder/kept": "missing",
		"usr/bin/tool": "missing", "usr/share/emptied/old": "missing", "tmp/again": "program",
	})
}

func TestACopyIsRefusedPastItsSize(t *testing.T) {
	from, dir := t.TempDir(), t.TempDir()
	put(t, from, "a/large", strings.Repeat("x", chunk+1), 0o644)
	put(t, from, "a/empty", "", 0o644)
	size, err := Copy(t.Context(), dir+"/measured", from, math.MaxInt64)
	must(t, err)
	if size <= chunk || size > chunk+64<<10 || describe(t, dir+"/measured/a") != describe(t, from+"/a") {
		t.Errorf("the copy differs, and has %d bytes", size)
	}
	_, err = Copy(t.Context(), dir+"/edge", from, size)
	must(t, err)
	_, err = Copy(t.Context(), dir+"/past", from, size-1)
	wantError(t, err, errkind.TooLarge, "more than 16")
	ended, end := context.WithCancel(t.Context())
	end()
	_, err = Copy(ended, dir+"/ended", from, size)
	wantError(t, err, context.Canceled, "")
	_, err = Copy(t.Context(), dir+"/edge", from, size)
	wantError(t, err, fs.ErrExist, "")
	if got := namesIn(t, dir); got != "edge measured" {
		t.Errorf("got %s", got)
	}
}

func TestACopyLeavesRoomOnTheDisk(t *testing.T) {
	from, disk := t.TempDir(), smallDisk(t, 1<<20)
	put(t, from, "file", strings.Repeat("x", 1<<20+1), 0o644)
	_, err := Copy(t.Context(), disk+"/past", from, math.MaxInt64)
	wantError(t, err, errkind.NoSpace, "256 MiB")
	put(t, from, "file", strings.Repeat("x", 1<<20), 0o644)
	_, err = Copy(t.Context(), disk+"/edge", from, math.MaxInt64)
	must(t, err)
}

func TestATreeDeeperThanPathsAndDescriptorsIsCopiedAndRemoved(t *testing.T) {
	const depth = 3000
	dir := smallDisk(t, 1<<20)
	put(t, dir, "from/top", "linked", 0o644)
	deepest := func(name string, each func(*cursor)) *cursor {
		c, err := openCursor(filepath.Join(dir, name))
		must(t, err)
		for range depth {
			each(c)
			must(t, c.down("deeper"))
		}
		return c
	}
	c := deepest("from", func(c *cursor) { must(t, unix.Mkdirat(c.fd, "deeper", 0o700)) })
	must(t, os.Link(dir+"/from/top", c.path("bottom")))
	c.close()
	var limit unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 100, Max: limit.Max}))
	defer func() { must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &limit)) }()

	_, err := Copy(t.Context(), dir+"/to", dir+"/from", math.MaxInt64)
	must(t, err)
	put(t, dir, "from/top", "another", 0o644)
	must(t, os.WriteFile(dir+"/to/top", []byte("changed"), 0))
	c = deepest("to", func(*cursor) {})
	if got := contentOf(c.path("bottom")); got != "changed" {
		t.Errorf("the names are not of one file: %q", got)
	}
	c.close()
	must(t, errors.Join(Remove(dir+"/to"), Remove(dir+"/from"), Remove(dir+"/from")))
	if got := namesIn(t, dir); got != "" {
		t.Errorf("left: %s", got)
	}
}

func TestRemoveFollowsNoLinkAndEntersNoMount(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	put(t, outside, "file", "kept", 0o644)
	must(t, errors.Join(os.Symlink(outside, dir+"/link"), os.Mkdir(dir+"/mount", 0o700),
		unix.Mount(outside, dir+"/mount", "", unix.MS_BIND, "")))
	wantError(t, Remove(dir), nil, "mounted there")
	must(t, errors.Join(unix.Unmount(dir+"/mount", 0), Remove(dir)))
	wantFiles(t, outside, map[string]string{"file": "kept"})
}

func TestAFileWithAsManyNamesAsItCanHaveIsCopied(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, "from/0", "x", 0o644)
	// ext4 allows 65,000, and some filesystems have no limit.
	for n := 1; n < 1<<16 && os.Link(dir+"/from/0", fmt.Sprint(dir, "/from/", n)) == nil; {
		n++
	}
	_, err := Copy(t.Context(), dir+"/to", dir+"/from", math.MaxInt64)
	var got, want unix.Stat_t
	must(t, errors.Join(err, unix.Stat(dir+"/to/0", &got), unix.Stat(dir+"/from/0", &want)))
	if got.Nlink != want.Nlink {
		t.Errorf("got %d names, want %d", got.Nlink, want.Nlink)
	}
}
