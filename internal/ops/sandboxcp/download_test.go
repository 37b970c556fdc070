package sandboxcp

import (
	"encoding/json"
	"hardened/sandbox/client"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"testing"
)

// copierOf has a service that describes any path as the first file, and lists the others in it.
// A deeper folder has the one file "inner".
func copierOf(t *testing.T, top client.File, listed ...client.File) Copier {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch route, asked := path.Base(r.URL.Path), r.URL.Query().Get("path"); {
		case route == "stat":
			_ = json.NewEncoder(w).Encode(top)
		case route == "folder" && asked == top.Path:
			_ = json.NewEncoder(w).Encode(map[string]any{"files": listed})
		case route == "folder":
			_ = json.NewEncoder(w).Encode(map[string]any{"files": []client.File{regular(asked + "/inner")}})
		case path.Base(asked) == "cut":
			w.Header().Set("Content-Length", "99")
		default:
			_, _ = io.WriteString(w, "new")
		}
	}))
	t.Cleanup(server.Close)
	c, err := client.New(server.URL, "")
	if err != nil {
		t.Fatal(err)
	}
	return Copier{Sandbox: c.Lasting("id")}
}

func regular(path string) client.File {
	return client.File{Path: path, Kind: client.Regular, Mode: 0o7755}
}

func folder(path string) client.File {
	return client.File{Path: path, Kind: client.Folder, Mode: 0o7777}
}

func link(path, target string) client.File {
	return client.File{Path: path, Kind: client.Link, Target: target}
}

// newHome has a file "own" beside where the copy goes.
func newHome(t *testing.T) string {
	t.Helper()
	home := t.TempDir()
	if err := os.WriteFile(home+"/own", []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	return home
}

func checkOnlyTheTargetChanged(t *testing.T, home string) {
	t.Helper()
	if own, _ := os.ReadFile(home + "/own"); string(own) != "old" {
		t.Errorf("the file beside the target has %q", own)
	}
	if all, _ := filepath.Glob(home + "/*"); len(all) != 2 {
		t.Errorf("the target's folder has %q", all)
	}
	_ = filepath.Walk(home+"/out", func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
			t.Errorf("%s is setuid or setgid, or has the error %v", path, err)
		}
		return nil
	})
}

func TestNoListingLeadsOutOfTheTarget(t *testing.T) {
	for name, c := range map[string]struct {
		listed []client.File
		fails  bool
	}{
		"plain files":             {[]client.File{regular("/out/a"), folder("/out/b")}, false},
		"a file after a link":     {[]client.File{link("/out/a", "../own"), regular("/out/a")}, false},
		"a folder after a link":   {[]client.File{link("/out/a", ".."), folder("/out/a")}, true},
		"a file below a link":     {[]client.File{link("/out/a", ".."), regular("/out/a/own")}, true},
		"a path with dots":        {[]client.File{regular("/out/../own")}, true},
		"the parent":              {[]client.File{folder("/out/..")}, true},
		"the root":                {[]client.File{folder("/")}, true},
		"a file that is cut off":  {[]client.File{regular("/out/cut")}, true},
		"a file after its folder": {[]client.File{folder("/out/a"), regular("/out/a")}, true},
	} {
		t.Run(name, func(t *testing.T) {
			home := newHome(t)
			err := copierOf(t, folder("/out"), c.listed...).Download(t.Context(), "out", home)
			if (err != nil) != c.fails {
				t.Errorf("got the error %v", err)
			}
			checkOnlyTheTargetChanged(t, home)
			if drafts, _ := filepath.Glob(home + "/out/.hardened-*"); drafts != nil {
				t.Errorf("%q is left", drafts)
			}
			if copied, _ := os.ReadFile(home + "/out/a"); !c.fails && string(copied) != "new" {
				t.Errorf("the copy has %q", copied)
			}
		})
	}
}

func TestTheSandboxDoesNotChooseTheFirstName(t *testing.T) {
	home := newHome(t)
	if err := copierOf(t, regular("/own")).Download(t.Context(), "out", home); err != nil {
		t.Fatal(err)
	}
	checkOnlyTheTargetChanged(t, home)
}

func TestALinkFromAnEarlierCopyIsNotFollowed(t *testing.T) {
	home := newHome(t)
	if err := copierOf(t, link("/out", ".")).Download(t.Context(), "out", home); err != nil {
		t.Fatal(err)
	}
	for source, destination := range map[string]string{"out": home, "out/.": home + "/out"} {
		if copierOf(t, folder("/out"), regular("/out/own")).Download(t.Context(), source, destination) == nil {
			t.Errorf("%s was copied to %s", source, destination)
		}
	}
	checkOnlyTheTargetChanged(t, home)
}
