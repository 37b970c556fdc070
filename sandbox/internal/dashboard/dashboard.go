// Package dashboard serves the page that `make web` builds from sandbox/web.
package dashboard

import (
	"bytes"
	"crypto/rand"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
)

//go:embed files
var files embed.FS

const (
	// The editor and the terminal write style sheets of their own, and so need a nonce.
	policy = "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-%s'; img-src 'self'; " +
		"font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
		"require-trusted-types-for 'script'; trusted-types 'none'"
	// noncePlaceholder is also in vite.config.ts.
	noncePlaceholder = "CSP_NONCE"
)

// Register adds the page and its assets. They need no token, and hold nothing of the node.
func Register(mux *http.ServeMux) { register(mux, files) }

func register(mux *http.ServeMux, files fs.FS) {
	page, err := fs.ReadFile(files, "files/built/index.html")
	if err != nil {
		page, _ = fs.ReadFile(files, "files/unbuilt.html")
	}
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		nonce := rand.Text()
		w.Header().Set("Content-Security-Policy", fmt.Sprintf(policy, nonce))
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		_, _ = w.Write(bytes.ReplaceAll(page, []byte(noncePlaceholder), []byte(nonce)))
	})
	mux.HandleFunc("GET /assets/{name}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable") // a name has the hash of its content
		http.ServeFileFS(w, r, files, "files/built/assets/"+r.PathValue("name"))
	})
}
