package inside

import (
	"errors"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/files"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/sys/unix"
)

func TestContentOfEachSizeComesBack(t *testing.T) {
	h := newHome(t)
	for _, size := range []int{0, 1, smallFile, smallFile + 1, files.ChunkSize, files.ChunkSize + 1, cacheWindow + 1} {
		content := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(content)
		file := h.put("a/b/file", string(content), nil)
		onDisk, _ := os.ReadFile(h.path("a/b/file"))
		if file.Size != int64(size) || string(onDisk) != string(content) || h.get("~/a/b/file") != string(content) {
			t.Errorf("%d bytes did not come back", size)
		}
	}
	h.expect("ls -A a/b", "file")
}

func TestModes(t *testing.T) {
	h := newHome(t)
	h.put("new", "", nil)
	h.put("given", "", new(uint32(0o7777)))
	h.put("kept", "", new(uint32(0o751)))
	h.put("kept", "again", nil)
	h.put("none", "", new(uint32(0)))
	must(t, errorOf(h.MakeFolder(t.Context(), "parent/folder", new(uint32(0o1777)))))
	h.expect("echo $(stat -c %a new given kept none parent parent/folder)", "644 7777 751 0 755 1777")
	expectError(t, errorOf(h.MakeFolder(t.Context(), "past", new(uint32(0o10000)))), errkind.Invalid)
}

func TestWriteKeepsLinksAndAttributes(t *testing.T) {
	h := newHome(t)
	h.shell(`mkdir -p real/deep; echo longer | tee real/file hard marked; ln hard twin
		ln -s real/deep via; ln -s ../file via/link; ln -s real/absent dangling; ln -s loop loop`)
	for _, path := range []string{"via/link", "dangling", "hard"} {
		h.put(path, "new", new(uint32(0o600)))
	}
	h.expect("cat real/file real/absent twin; readlink via/link dangling", "newnewnew../file\nreal/absent")
	h.expect("stat -c %a twin", "600")
	expectError(t, errorOf(h.Write(t.Context(), "loop", strings.NewReader(""), nil)), errkind.Invalid)

	must(t, unix.Setxattr(h.path("marked"), "user.mark", []byte("x"), 0))
	h.put("marked", "new", nil)
	must(t, errorOf(unix.Getxattr(h.path("marked"), "user.mark", nil)))
	h.expect("cat marked; find . -name '.hardened*'", "new")
}

func TestInterruptedWriteChangesNothing(t *testing.T) {
	h := newHome(t)
	h.shell("printf old | tee plain hard; ln hard twin")
	for _, cause := range []error{errors.New("gone"), io.ErrUnexpectedEOF} {
		for _, path := range []string{"plain", "hard", "new"} {
			content := io.MultiReader(strings.NewReader(strings.Repeat("x", 1<<20)), iotest.ErrReader(cause))
			expectError(t, errorOf(h.Write(t.Context(), path, content, nil)), cause)
		}
	}
	eventually(t, "the drafts were gone", func() bool { return h.shell("echo $(ls -A)") == "hard plain twin" })
	h.expect("cat plain hard", "oldold")
}

func TestOnlyRegularFilesHaveContent(t *testing.T) {
	h := newHome(t)
	h.shell("mkfifo pipe; ln -s pipe link; mkdir folder")
	for _, path := range []string{"pipe", "link", "folder"} {
		_, _, err := h.Open(t.Context(), path)
		expectError(t, err, errkind.Invalid)
		expectError(t, errorOf(h.Write(t.Context(), path, strings.NewReader("x"), nil)), errkind.Invalid)
	}
	_, _, err := h.Open(t.Context(), "absent")
	expectError(t, err, errkind.NotFound, fs.ErrNotExist)
	expectError(t, errorOf(h.Write(t.Context(), "absent/", strings.NewReader("x"), nil)), errkind.Invalid)
}

func TestFileThatMisstatesItsSize(t *testing.T) {
	h := newHome(t)
	if got := h.get("/proc/self/cmdline"); got != "/proc/self/exe\x00files\x00" {
		t.Errorf("got %q", got)
	}
	most := strings.Repeat("x", maxUnmeasured)
	must(t, errorOf(readUnmeasured(strings.NewReader(most))))
	if _, err := readUnmeasured(strings.NewReader(most + "x")); err == nil || failureOf(err).Errno != unix.EFBIG {
		t.Errorf("one byte more gave %v", err)
	}
}

func TestFileThatChangesWhileItIsRead(t *testing.T) {
	h := newHome(t)
	const size = 16 << 20
	for change, want := range map[string]error{"truncate -s 32M file": nil, "truncate -s 0 file": errkind.Invalid} {
		h.shell("truncate -s 16M file")
		reader, _, err := h.Open(t.Context(), "file")
		must(t, err)
		h.shell(change)
		if n, err := io.Copy(io.Discard, reader); !errors.Is(err, want) || (n == size) != (want == nil) {
			t.Errorf("%s: read %d bytes: %v", change, n, err)
		}
		_ = reader.Close()
	}
}
