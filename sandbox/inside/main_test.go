package inside

import (
	"context"
	"crypto/rand"
	"errors"
	"hardened/internal/fdpass"
	"hardened/sandbox/internal/files"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/wire"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "files" {
		os.Exit(Main(os.Args))
	}
	os.Exit(m.Run())
}

// home is a folder with a real file server, in a process of its own.
type home struct {
	files.Client
	t   *testing.T
	dir string
}

// backend stands for the service and the holder.
type backend struct {
	lasting.Backend
	t   *testing.T
	dir string
}

func newHome(t *testing.T) home {
	t.Parallel()
	dir := t.TempDir()
	return home{Client: files.For(backend{t: t, dir: dir}, rand.Text(), ""), t: t, dir: dir}
}

func (backend) Get(context.Context, string) (lasting.Sandbox, error) {
	return lasting.Sandbox{State: lasting.Running}, nil
}

func (b backend) Dial(context.Context, string, uint16) (net.Conn, error) {
	ours, theirs, err := fdpass.SocketPair(syscall.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	server := exec.Command("/proc/self/exe", "files")
	server.Dir, server.Stdin, server.Stdout = b.dir, theirs, theirs
	server.Env = []string{"GORACE=atexit_sleep_ms=0"}
	started := make(chan error, 1)
	go func() {
		defer theirs.Close()
		_, err := wire.Read(theirs, &holderapi.Request{})
		started <- errors.Join(err, wire.Write(theirs, holderapi.Reply{}, nil), server.Start())
	}()
	b.t.Cleanup(func() {
		_ = ours.Close()
		if err := <-started; err != nil {
			b.t.Error(err)
			return
		}
		late := time.AfterFunc(20*time.Second, func() { _ = server.Process.Kill() })
		if _ = server.Wait(); !late.Stop() {
			b.t.Error("the server outlived its connection")
		}
	})
	return ours, nil
}

func (h home) path(name string) string { return filepath.Join(h.dir, name) }

func (h home) shell(script string) string {
	h.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = h.dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		h.t.Fatalf("%s: %v: %s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (h home) expect(script, want string) {
	h.t.Helper()
	if got := h.shell(script); got != want {
		h.t.Errorf("%s: got %q, want %q", script, got, want)
	}
}

func (h home) put(path, content string, mode *uint32) lasting.File {
	h.t.Helper()
	file, err := h.Write(h.t.Context(), path, strings.NewReader(content), mode)
	must(h.t, err)
	return file
}

func (h home) get(path string) string {
	h.t.Helper()
	reader, file, err := h.Open(h.t.Context(), path)
	must(h.t, err)
	defer reader.Close()
	content, err := io.ReadAll(reader)
	if err != nil || int64(len(content)) != file.Size {
		h.t.Fatalf("%s: read %d bytes of %d: %v", path, len(content), file.Size, err)
	}
	return string(content)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectError(t *testing.T, err error, targets ...error) {
	t.Helper()
	for _, target := range targets {
		if !errors.Is(err, target) {
			t.Errorf("got %v, want %v", err, target)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

func eventually(t *testing.T, what string, isSo func() bool) {
	t.Helper()
	for end := time.Now().Add(20 * time.Second); !isSo(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}
