package rootfs

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func TestFilesMayComeAndGoWhileEtcIsCopied(t *testing.T) {
	etc := t.TempDir()
	at := func(name string) string { return filepath.Join(etc, "alternatives", name) }
	if err := errors.Join(os.Mkdir(at(""), 0o755), os.Symlink("/usr/bin/gcc", at("cc"))); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	var changing sync.WaitGroup
	defer changing.Wait()
	defer stop()
	changing.Go(func() {
		for ctx.Err() == nil {
			_ = errors.Join(
				os.Symlink("/usr/bin/vim", at("editor.dpkg-tmp")), os.Rename(at("editor.dpkg-tmp"), at("editor")),
				os.Symlink("elsewhere", at("any")), os.Remove(at("any")),
				os.WriteFile(at("any"), []byte("public"), 0o644), os.Remove(at("any")),
				os.WriteFile(at("any"), []byte("private"), 0o600), os.Remove(at("any")),
				os.MkdirAll(at("any/deep"), 0o755), os.RemoveAll(at("any")),
				os.Mkdir(etc+"/java-17-openjdk", 0o755), os.Remove(etc+"/java-17-openjdk"),
			)
		}
	})
	for range 1000 {
		copied := t.TempDir()
		if err := fillEtc(copied, etc); err != nil {
			t.Fatal(err)
		}
		if link, err := os.Readlink(copied + "/alternatives/cc"); link != "/usr/bin/gcc" {
			t.Fatalf("a link that stayed was copied as %q: %v", link, err)
		}
		if content, _ := os.ReadFile(copied + "/alternatives/any"); string(content) == "private" {
			t.Fatal("a private file that took a public one's name was copied")
		}
	}
}
