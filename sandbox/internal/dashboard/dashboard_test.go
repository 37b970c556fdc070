package dashboard

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"
)

func get(files fs.FS, path string) *httptest.ResponseRecorder {
	mux, w := http.NewServeMux(), httptest.NewRecorder()
	register(mux, files)
	mux.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	return w
}

func TestWithoutABuildThePageSaysHowToMakeOne(t *testing.T) {
	page, err := files.ReadFile("files/unbuilt.html")
	if err != nil {
		t.Fatal(err)
	}
	got := get(fstest.MapFS{"files/unbuilt.html": {Data: page}}, "/").Body.String()
	if !strings.Contains(got, "make web") {
		t.Errorf("got %q", got)
	}
}

func TestEachPageHasANonceOfItsOwn(t *testing.T) {
	built := fstest.MapFS{"files/built/index.html": {Data: []byte(noncePlaceholder)}}
	first, second := get(built, "/"), get(built, "/")
	nonce := first.Body.String()
	if nonce == second.Body.String() ||
		!strings.Contains(first.Header().Get("Content-Security-Policy"), "'nonce-"+nonce+"'") {
		t.Errorf("got the nonces %s and %s, and the headers %v", nonce, second.Body, first.Header())
	}
}
