//go:build lane

package clients

import (
	"crypto/rand"
	"hardened/integration/internal/rig"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cgi"
	"path/filepath"
)

const (
	allowedHost = "www.example"
	otherHost   = "other.example"
	// keyedHost answers only to the real key.
	keyedHost = "api.example"
	// intranetHost has a certificate that no store of the image has.
	intranetHost = "intranet.example:9443"
)

var realKey = "real-" + rand.Text()

func hello(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }

func site() http.Handler {
	served := filepath.Join(root, "srv")
	mux := http.NewServeMux()
	mux.HandleFunc("/hello", hello)
	mux.Handle("/apt/", http.FileServer(http.Dir(served)))
	mux.Handle("/simple/", http.FileServer(http.Dir(served)))
	mux.Handle("/git/", &cgi.Handler{
		Root: "/git", Path: "/usr/bin/git", Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + served, "GIT_HTTP_EXPORT_ALL=1"},
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hasKey := r.Header.Get("Authorization") == "Bearer "+realKey
		if r.URL.Path != "/hello" {
			_, password, _ := r.BasicAuth()
			hasKey = password == realKey
		}
		if r.TLS != nil && r.TLS.ServerName == keyedHost && !hasKey {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			http.Error(w, "wrong key", http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func serveIntranet() error {
	server := &http.Server{Handler: http.HandlerFunc(hello), ErrorLog: log.New(io.Discard, "", 0), ReadHeaderTimeout: rig.Patience()}
	_, port, _ := net.SplitHostPort(intranetHost)
	return fixture.Outside.Do(func() error {
		listener, err := net.Listen("tcp", ":"+port)
		if err == nil {
			go func() { _ = server.ServeTLS(listener, root+"/case/intranet.pem", root+"/case/intranet.key") }()
		}
		return err
	})
}

// serveSSHAndPostgreSQL gives them a copy of the root, so that the image has no database that is in use.
func serveSSHAndPostgreSQL() error {
	own := root + "-servers"
	if err := rig.Run("cp", "-a", root, own).Err(); err != nil {
		return err
	}
	if err := runOutside(own, "/usr/sbin/sshd -o UsePAM=no; exec sh /case/database.sh", "--detach"); err != nil {
		return err
	}
	return runOutside(own, "until pg_isready --host 127.0.0.1; do sleep 0.2; done")
}
