package inside

import (
	"encoding/json"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/files"
	"hardened/sandbox/internal/lasting"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func (h home) names(path string, depth int) (names []string) {
	h.t.Helper()
	listed, err := h.List(h.t.Context(), path, depth)
	must(h.t, err)
	for _, file := range listed {
		names = append(names, strings.TrimPrefix(file.Path, h.dir+"/"))
	}
	return names
}

func TestStat(t *testing.T) {
	h := newHome(t)
	h.shell("printf abc >file; chmod 640 file; touch -d @86400 file; ln -s file link; ln -s no dangling; mkfifo pipe")
	want := lasting.File{
		Path: h.path("file"), Kind: lasting.Regular, Size: 3, Mode: 0o640, Modified: time.Unix(86400, 0).UTC(),
		Owner: h.shell("stat -c %U file"), Group: h.shell("stat -c %G file"),
	}
	for _, path := range []string{"file", "~/file", "./x/../file", h.path("file")} {
		if got, err := h.Stat(t.Context(), path); err != nil || got != want {
			t.Errorf("%s: got %+v, %v", path, got, err)
		}
	}
	for path, want := range map[string][3]string{
		"link": {"link", "file", "file"}, "dangling": {"link", "no"}, "pipe": {"special"}, "": {"folder"},
	} {
		got, err := h.Stat(t.Context(), path)
		if err != nil || want != [3]string{string(got.Kind), got.Target, string(got.TargetKind)} {
			t.Errorf("%q: got %+v, %v", path, got, err)
		}
	}
}

func TestTimeThatJSONCannotHold(t *testing.T) {
	info, err := os.Stat(".")
	must(t, err)
	for _, seconds := range []int64{-1 << 62, 1 << 62} {
		statusOf(info).Mtim.Sec = seconds
		file := (&server{names: names{}}).describe("/", info)
		if _, err := json.Marshal(file); err != nil || file.Modified != firstTime && file.Modified != lastTime {
			t.Errorf("%d: %v, %v", seconds, file.Modified, err)
		}
	}
}

func TestListHasOddNamesAndFollowsNoLinkWithin(t *testing.T) {
	h := newHome(t)
	for _, path := range []string{"a b", "line\nbreak", "\xff/in", "d/e/f", "~x"} {
		h.put(path, path, nil)
	}
	must(t, errorOf(h.MakeLink(t.Context(), "link", "d")))
	want := []string{"a b", "d", "d/e", "line\nbreak", "link", "~x", "\ufffd", "\ufffd/in"}
	if got := h.names("~", 2); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if got := h.names("link", 0); !slices.Equal(got, []string{"link/e"}) {
		t.Errorf("through the link: %q", got)
	}
	if got := h.get("\xff/in"); got != "\xff/in" {
		t.Errorf("got %q", got)
	}
	expectError(t, errorOf(h.List(t.Context(), "a b", 1)), errkind.Invalid)
	expectError(t, errorOf(h.List(t.Context(), "absent", 1)), errkind.NotFound, fs.ErrNotExist)
}

func TestDepthAndPathLimits(t *testing.T) {
	h := newHome(t)
	h.put(strings.Repeat("d/", files.MaxDepth)+"file", "", nil)
	if got := h.names(".", files.MaxDepth); len(got) != files.MaxDepth {
		t.Errorf("got %d files", len(got))
	}
	longest := strings.Repeat("/", files.MaxPath)
	must(t, errorOf(h.Stat(t.Context(), longest)))
	for _, err := range []error{
		errorOf(h.List(t.Context(), ".", files.MaxDepth+1)), errorOf(h.List(t.Context(), ".", -1)),
		errorOf(h.Stat(t.Context(), longest+"/")), errorOf(h.Stat(t.Context(), "a\x00")),
		errorOf(h.Stat(t.Context(), strings.Repeat("n", 256))), errorOf(h.Move(t.Context(), "d", "")),
		h.Remove(t.Context(), ""),
	} {
		expectError(t, err, errkind.Invalid)
	}
}

func TestMakeMoveAndRemove(t *testing.T) {
	h := newHome(t)
	ctx := t.Context()
	h.shell("mkdir -p full/sub kept; echo a >a; echo b >b; touch kept/file; ln -s ../kept full/link")
	expectError(t, errorOf(h.MakeFolder(ctx, "full", nil)), errkind.Exists, fs.ErrExist)
	expectError(t, errorOf(h.MakeLink(ctx, "a", "b")), errkind.Exists, fs.ErrExist)
	expectError(t, errorOf(h.Move(ctx, "kept", "full")), errkind.Exists)
	expectError(t, errorOf(h.Move(ctx, "absent", "unmade/x")), errkind.NotFound, fs.ErrNotExist)
	expectError(t, h.Remove(ctx, "absent"), errkind.NotFound, fs.ErrNotExist)
	must(t, errorOf(h.Move(ctx, "a", "b")))
	if moved, err := h.Move(ctx, "b", "~/new/c"); err != nil || moved.Path != h.path("new/c") {
		t.Errorf("got %+v, %v", moved, err)
	}
	must(t, h.Remove(ctx, "full"))
	h.expect("echo $(find . | sort) $(cat new/c)", ". ./kept ./kept/file ./new ./new/c a")
}
