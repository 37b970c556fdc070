// Package fixes provokes each kind of denial, refusal and kill, applies its fix mechanically, and runs again.
package fixes

import (
	"errors"
	"fmt"
	"hardened/integration/internal/rig"
	"hardened/integration/internal/served"
	"hardened/internal/layout"
	"hardened/sandbox/client"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"golang.org/x/sys/unix"
)

// What the rows use of the private host.
const (
	dataFolder    = "/run/fixes/data"
	serviceSocket = "/run/fixes/service.sock"
	keyFile       = "/etc/hardened/api.key"
	// nodeServer is the sandboxes' proxy. It is also a model that refuses everything.
	nodeServer = "127.0.0.1:3128"
)

var (
	fixture   rig.Fixture
	sandboxes *client.Client
)

func TestMain(m *testing.M) {
	fixture = rig.SetUp("build/httpget")
	fixture.Outside.StopCounting()
	rig.OrExit(errors.Join(addPrograms(fixture.Root), addFiles(), startServers()))
	rig.OrExit(startDocker())
	config := fmt.Sprintf("sandbox = { toolchain = %q, warm = 0 }", fixture.Root)
	rig.OrExit(os.WriteFile(layout.ConfigFile, []byte(config), 0o644))
	service, err := served.Start(nil)
	rig.OrExit(err)
	sandboxes, err = client.New(service.URL, service.Tokens[served.Operator])
	rig.OrExit(err)
	os.Exit(m.Run())
}

// startDocker registers a runtime name for each row's profile, since old releases of Docker pass no annotations.
func startDocker() error {
	var selectable, profiles string
	for _, r := range allRows() {
		if r.docker.outcome != 0 {
			selectable += fmt.Sprintf("%q, ", jobOf(r, docker{}).name)
			profiles += fmt.Sprintf("[profiles.%s]\n", jobOf(r, docker{}).name)
		}
	}
	config := fmt.Sprintf("selectable = [%s]\n%s", selectable, profiles)
	if err := os.WriteFile(layout.ConfigFile, []byte(config), 0o644); err != nil {
		return err
	}
	if _, err := rig.StartDocker(); err != nil {
		return err
	}
	return rig.ImportImage(fixture.Root, rig.Image)
}

// addPrograms adds the HTTP client, a setuid probe, and the machine's dynamic loader as /bin/loader.
func addPrograms(root string) error {
	install := func(from, to string) error {
		to = filepath.Join(root, to)
		return errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), rig.CopyProgram(from, to))
	}
	libraries := rig.Run("ldd", "/bin/echo")
	problems := []error{
		os.Mkdir(filepath.Join(root, "usr"), 0o755), // a toolchain must have one
		libraries.Err(), install(rig.Built("httpget"), "bin/fetch"), install("/bin/echo", "bin/dynamic"),
		install(rig.Probe, "bin/sudo"), os.Chmod(filepath.Join(root, "bin/sudo"), 0o755|os.ModeSetuid),
	}
	for _, library := range regexp.MustCompile(`/\S+`).FindAllString(libraries.Stdout, -1) {
		problems = append(problems, install(library, library))
		if isLoader, _ := filepath.Match("ld-*", filepath.Base(library)); isLoader {
			problems = append(problems, os.Symlink(library, filepath.Join(root, "bin/loader")))
		}
	}
	return errors.Join(problems...)
}

func addFiles() error {
	return errors.Join(
		os.MkdirAll(dataFolder, 0o755),
		os.MkdirAll(dropIns, 0o755),
		os.WriteFile(keyFile, []byte("a-key-that-opens-nothing"), 0o600),
		unix.Mknod(serviceSocket, unix.S_IFSOCK|0o600, 0))
}

func startServers() error {
	fixture.Outside.SetName("inner.example", rig.LANAddress4)
	fixture.Outside.SetName("resolver.example", "127.0.0.11")
	return errors.Join(
		fixture.Outside.ServeWeb(http.HandlerFunc(site)),
		fixture.LAN.Do(func() error { return serve(":80", site) }),
		serve(nodeServer, tunnel))
}

func serve(address string, handler http.HandlerFunc) error {
	listener, err := net.Listen("tcp", address)
	if err == nil {
		server := &http.Server{Handler: handler, ReadHeaderTimeout: rig.Patience()}
		go func() { _ = server.Serve(listener) }()
	}
	return err
}

func site(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/compressed" {
		w.Header().Set("Content-Encoding", "compress")
	}
	_, _ = fmt.Fprintln(w, "ok")
}

// tunnel leads every name to the fake internet's server.
func tunnel(w http.ResponseWriter, r *http.Request) {
	if r.URL.IsAbs() {
		site(w, r)
		return
	}
	if r.Method != http.MethodConnect {
		http.Error(w, "there is no model here", http.StatusNotImplemented)
		return
	}
	server, err := net.Dial("tcp", net.JoinHostPort(rig.Server4, r.URL.Port()))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer server.Close()
	caller, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer caller.Close()
	_, _ = io.WriteString(caller, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(server, buffered)
		_ = server.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(caller, server)
}
