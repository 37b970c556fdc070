package view

import (
	"errors"
	"fmt"
	"hardened/sandbox/internal/errkind"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func newRoot(t *testing.T, files map[string]string) Root {
	t.Helper()
	dir := t.TempDir()
	root, err := Open(dir)
	for name, content := range files {
		path := filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = root.Close() })
	return root
}

func TestALinkStaysInTheRoot(t *testing.T) {
	outside := filepath.Join(newRoot(t, map[string]string{"file": "outside"}).Name(), "file")
	root := newRoot(t, map[string]string{outside: "inside"})
	for name, target := range map[string]string{"absolute": outside, "up": strings.Repeat("../", 20) + outside} {
		link := filepath.Join(root.Name(), name)
		linkErr := os.Symlink(target, link)
		got, err := root.Read(name)
		control, _ := os.ReadFile(link)
		if string(got) != "inside" || string(control) != "outside" {
			t.Errorf("%s: %q, and the control %q: %v, %v", name, got, control, linkErr, err)
		}
	}
}

func TestAFileIsBounded(t *testing.T) {
	full := strings.Repeat("x", MaxFileSize)
	root := newRoot(t, map[string]string{"full": full, "over": full + "x"})
	if got, err := root.Read("full"); string(got) != full {
		t.Error(len(got), err)
	}
	if got, err := root.Read("over"); err == nil || got != nil {
		t.Error(len(got), err)
	}
}

func TestUsers(t *testing.T) {
	root := newRoot(t, map[string]string{
		"etc/passwd": "junk\nminus:x:-1:0::/:\nhuge:x:4294967295:0::/:\nnul:x:5:5::/\x00:\n" +
			"long:x:6:6::/" + strings.Repeat("a", maxLine) + ":\nann:x:7:8:Ann:/home/ann:/bin/zsh\nbare:x:9:9:::",
		"etc/group": "own:x:8:ann\nbad:x:x:ann\nother:x:11:anna\ncrew:x:10:bo,ann\n",
	})
	for name, want := range map[string]string{
		"ann": "{ann /home/ann /bin/zsh 7 8 [8 10]}", "7": "{ann /home/ann /bin/zsh 7 8 [8 10]}",
		"bare": "{bare / /bin/sh 9 9 [9]}", "77": "{77 / /bin/sh 77 77 []}", "root": "{root / /bin/sh 0 0 []}",
		"ann:crew": "{ann /home/ann /bin/zsh 7 10 [10]}", "7:8": "{ann /home/ann /bin/zsh 7 8 [8]}",
		"77:78": "{77 / /bin/sh 77 78 [78]}", "bare:root": "{bare / /bin/sh 9 0 [0]}",
	} {
		if got, err := root.User(name); fmt.Sprint(got) != want {
			t.Errorf("%s is %v: %v", name, got, err)
		}
	}
	const badGroups = " ann: :8 ann:bad ann:absent ann:-1 ann:4294967295 ann:8:8"
	for _, name := range strings.Fields("junk minus huge nul long -1 4294967295" + badGroups) {
		if got, err := root.User(name); !errors.Is(err, errkind.Invalid) {
			t.Errorf("%s is %v: %v", name, got, err)
		}
	}
}

func TestGroupsAreBounded(t *testing.T) {
	var groups strings.Builder
	for gid := range maxGroups + 1 {
		fmt.Fprintf(&groups, "g:x:%d:ann\n", gid)
	}
	root := newRoot(t, map[string]string{"etc/passwd": "ann:x:7:8:::", "etc/group": groups.String()})
	if ann, err := root.User("ann"); len(ann.Groups) != maxGroups {
		t.Error(len(ann.Groups), err)
	}
}

func TestFoldersAndPrograms(t *testing.T) {
	root := newRoot(t, map[string]string{"home/ann/bin/tool": ""})
	ann := User{Home: "/home/ann"}
	for name, want := range map[string]string{
		"": "/home/ann", "~": "/home/ann", "~/bin": "/home/ann/bin", "bin": "/home/ann/bin", "/home": "/home",
		"~bin": "", "bin/tool": "",
	} {
		if got, err := root.Folder(ann, name); got != want || (want == "") != errors.Is(err, errkind.Invalid) {
			t.Errorf("%q is %q: %v", name, got, err)
		}
	}
	if got, err := root.Folder(User{Home: "/nonexistent"}, ""); got != "/" {
		t.Error(got, err)
	}
	for name, want := range map[string]error{
		"tool": nil, "bin/tool": nil, "sh": errkind.Invalid, "./tool": fs.ErrNotExist, "/home": fs.ErrPermission,
	} {
		if err := root.CheckProgram(name, ann.Home, "/bin:/home/ann/bin"); !errors.Is(err, want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
