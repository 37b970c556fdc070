package roots

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"hardened/internal/environ"
	"hardened/sandbox/internal/errkind"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/vishvananda/netlink"
)

// layer gives each name's content. One that begins with "-> " makes a link, and "device" a device.
type layer map[string]string

func imageOf(t *testing.T, architecture string, layers ...layer) v1.Image {
	t.Helper()
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Env: []string{"PATH=/opt/bin:/bin", "A=b", "malformed"}},
	})
	must(t, err)
	for _, files := range layers {
		var packed bytes.Buffer
		writer := tar.NewWriter(&packed)
		for name, content := range files {
			header := &tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}
			if target, isLink := strings.CutPrefix(content, "-> "); isLink {
				header = &tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}
			} else if content == "device" {
				header = &tar.Header{Name: name, Typeflag: tar.TypeChar, Devmajor: 1, Devminor: 3}
			}
			must(t, writer.WriteHeader(header))
			_, err := io.WriteString(writer, content[:header.Size])
			must(t, err)
		}
		must(t, writer.Close())
		image, err = mutate.AppendLayers(image, static.NewLayer(packed.Bytes(), types.DockerUncompressedLayer))
		must(t, err)
	}
	return image
}

type mock struct {
	host string
	// intercept sees each GET first, and says whether it has answered.
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
	blobs     atomic.Int32
}

func newRegistry(t *testing.T) *mock { return newRegistryAt(t, "127.0.0.1") }

func newRegistryAt(t *testing.T, address string) *mock {
	t.Helper()
	m, inner := &mock{}, registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	listener, err := net.Listen("tcp", address+":0")
	must(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/blobs/") {
				m.blobs.Add(1)
			}
			if intercept := m.intercept.Load(); intercept == nil || !(*intercept)(w, r) {
				inner.ServeHTTP(w, r)
			}
		}),
	}}
	server.Start()
	t.Cleanup(server.Close)
	m.host = listener.Addr().String()
	return m
}

func (m *mock) on(intercept func(http.ResponseWriter, *http.Request) bool) {
	m.intercept.Store(&intercept)
}

// push returns the key that makes it the template "a".
func (m *mock) push(t *testing.T, image remote.Taggable) string {
	t.Helper()
	reference, err := name.ParseReference(m.host + "/image:tag")
	must(t, err)
	must(t, remote.Push(reference, image))
	return fmt.Sprintf("templates.a.image = %q\n", reference)
}

func saved(t *testing.T, path string, image v1.Image) string {
	t.Helper()
	must(t, tarball.WriteToFile(path, name.MustParseReference("localhost:1/image:tag"), image))
	return fmt.Sprintf("templates.a.image = %q\n", path)
}

func wantEmpty(t *testing.T, store *Store) {
	t.Helper()
	for _, folder := range []string{layersName, recordsName, partsName} {
		if got := namesIn(t, filepath.Join(store.dir, folder)); got != "" {
			t.Errorf("left in %s: %s", folder, got)
		}
	}
}

func TestAnImageGetsTheUserAndACAStore(t *testing.T) {
	outside := t.TempDir()
	put(t, outside, "hosts", "the machine's", 0o644)
	image := imageOf(t, runtime.GOARCH, layer{
		"etc/passwd": "root:x:0:0::/root:/bin/sh\nnode:x:1000:1000::/home/node:/bin/sh\n", "bin/bash": "", "old": "old",
		"etc/group": "root:x:0:\nnode:x:1000:\nvideo:x:27:\n", "etc/hosts": "-> " + outside + "/hosts",
		"home": "-> " + outside, "null": "device", "usr/bin/sudo": "",
	}, layer{".wh.old": "", "new": "new", "../../up": "up"})
	index := mutate.AppendManifests(empty.Index,
		mutate.IndexAddendum{
			Add:        imageOf(t, "s390x"),
			Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: "s390x"}},
		},
		mutate.IndexAddendum{
			Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: runtime.GOARCH}},
		})
	machine := &tree{dir: "/"}
	for _, key := range []string{newRegistry(t).push(t, index), saved(t, t.TempDir()+"/image.tar", image)} {
		base := prepare(t, newStore(t), configOf(t, "%s", key), "a")
		if got := fmt.Sprint(base.Env); got != "[PATH=/opt/bin:/bin A=b]" {
			t.Errorf("got %s", got)
		}
		root := mounted(t, base)
		wantFiles(t, root, map[string]string{
			"old": "missing", "new": "new", "up": "up", bundles[0]: machine.read(machine.first(bundles...)),
			"etc/passwd": "root:x:0:0::/root:/bin/sh\nnode:x:1000:1000::/home/node:/bin/sh\n" +
				"user:x:1001:1001::/home/user:/bin/bash\n",
			"etc/group":   "root:x:0:\nnode:x:1000:\nvideo:x:27:\nuser:x:1001:\nsudo:x:28:user\n",
			"etc/hosts":   "127.0.0.1 localhost sandbox\n::1 localhost\n",
			"etc/sudoers": "\nroot ALL=(ALL:ALL) ALL\n#includedir /etc/sudoers.d\n",
		})
		if (&tree{dir: root}).has("null") {
			t.Error("it has a device")
		}
		if namesIn(t, outside) != "hosts" || contentOf(outside+"/hosts") != "the machine's" {
			t.Error("a link has led out of the image")
		}
	}
}

func TestAnImageKeepsItsOwnUserCAStoreAndPath(t *testing.T) {
	image := imageOf(t, runtime.GOARCH, layer{
		"etc/passwd": "user:x:5:6::/:/bin/false\n", bundles[1]: "own",
		"etc/profile": "PATH=/lost\n. $ROOT/etc/profile.d/*.sh\n",
	})
	base := prepare(t, newStore(t), configOf(t, "%s", newRegistry(t).push(t, image)), "a")
	root := mounted(t, base)
	wantFiles(t, root, map[string]string{
		"etc/passwd": "user:x:5:6::/home/user:/bin/sh\nroot:x:0:0::/root:/bin/sh\n", bundles[0]: "missing",
	})
	shell := exec.Command("/bin/sh", "-c", ". $ROOT/etc/profile; echo $PATH")
	shell.Env = append([]string{"ROOT=" + root}, base.Env...)
	if got, err := shell.Output(); string(got) != environ.Get(base.Env, "PATH")+"\n" {
		t.Errorf("a login shell has the PATH %s, %v", got, err)
	}
}

func TestAnImageIsBounded(t *testing.T) {
	// These are two folders and three files, of 3000 bytes.
	kilobyte := strings.Repeat("x", 1000)
	image := imageOf(t, runtime.GOARCH, layer{"a/b/c": kilobyte, "a/d": kilobyte}, layer{"a/d": kilobyte})
	for _, key := range []string{newRegistry(t).push(t, image), saved(t, t.TempDir()+"/image.tar", image)} {
		store := newStore(t)
		for _, bound := range []string{"image_size = 2999", "image_files = 4"} {
			_, err := store.Prepare(t.Context(), configOf(t, "%s", key+bound), "a")
			wantError(t, err, errkind.TooLarge, "sandbox."+strings.Fields(bound)[0])
			wantEmpty(t, store)
		}
		prepare(t, store, configOf(t, "%simage_size = 3000\nimage_files = 5", key), "a")
	}
}

func TestWhatCannotFitIsNotStored(t *testing.T) {
	image, server := imageOf(t, runtime.GOARCH, layer{"a": strings.Repeat("x", 2<<20)}), newRegistry(t)
	keys := []string{server.push(t, image), saved(t, t.TempDir()+"/image.tar", image)}
	for _, key := range keys {
		_, err := newStore(t).Prepare(t.Context(), configOf(t, "%simage_size = 1000\nimage_files = 1", key), "a")
		wantError(t, err, errkind.TooLarge, "sandbox.image_size")
	}
	if server.blobs.Load() != 0 {
		t.Error("it was downloaded")
	}
	for _, key := range keys {
		// The first has no room for the download, and the second none for unpacking it.
		for _, room := range []int{1 << 20, 3 << 20} {
			store, err := Open(smallDisk(t, room))
			must(t, err)
			_, err = store.Prepare(t.Context(), configOf(t, "%s", key), "a")
			wantError(t, err, errkind.NoSpace, "nearly full")
			wantEmpty(t, store)
		}
	}
}

func TestAnImageThatIsNotWhatItSaysIsRefused(t *testing.T) {
	image, server, store := imageOf(t, runtime.GOARCH, layer{"a": "honest"}), newRegistry(t), newStore(t)
	refused := func(key, want string) {
		t.Helper()
		_, err := store.Prepare(t.Context(), configOf(t, "%s", key), "a")
		wantError(t, err, nil, want)
		wantEmpty(t, store)
	}
	refused(server.push(t, imageOf(t, "s390x")), `it is for "linux/s390x"`)
	refused(server.push(t, imageOf(t, runtime.GOARCH, layer{"etc/passwd/a": ""})), "read /etc/passwd")
	refused(server.push(t, imageOf(t, runtime.GOARCH, layer{"tmp": ""})), "/tmp is not a folder")
	refused(fmt.Sprintf("templates.a.image = '%s/image:other'", server.host), "MANIFEST_UNKNOWN")
	key := server.push(t, image)
	manifest, err := image.Manifest()
	must(t, err)
	server.on(func(w http.ResponseWriter, r *http.Request) bool {
		switch filepath.Base(r.URL.Path) {
		case manifest.Layers[0].Digest.String():
			_, _ = w.Write(make([]byte, manifest.Layers[0].Size))
			return true
		case "sha256:" + strings.Repeat("0", 64):
			r.URL.Path = "/v2/image/manifests/tag"
		}
		return false
	})
	refused(key, "checksum")
	refused(fmt.Sprintf("templates.a.image = '%s/image@sha256:%064d'", server.host, 0), "does not match")
}

func TestPlainHTTPIsOnlyForLoopback(t *testing.T) {
	// The address is private, for which the library would use plain HTTP. It is in the tests' own network.
	loopback, err := netlink.LinkByName("lo")
	must(t, err)
	must(t, netlink.AddrReplace(loopback, &netlink.Addr{IPNet: netlink.NewIPNet(net.IPv4(10, 0, 0, 1))}))
	key := newRegistryAt(t, "10.0.0.1").push(t, imageOf(t, runtime.GOARCH))
	_, err = newStore(t).Prepare(t.Context(), configOf(t, "%s", key), "a")
	wantError(t, err, nil, "must speak HTTPS")
}

func TestAPullUsesDockersLogin(t *testing.T) {
	server, store, home := newRegistry(t), newStore(t), t.TempDir()
	config := configOf(t, "%s", server.push(t, imageOf(t, runtime.GOARCH)))
	server.on(func(w http.ResponseWriter, r *http.Request) bool {
		if _, password, _ := r.BasicAuth(); password == "word" {
			return false
		}
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
		return true
	})
	_, err := store.Prepare(t.Context(), config, "a")
	wantError(t, err, nil, "401")
	login := base64.StdEncoding.EncodeToString([]byte("name:word"))
	put(t, home, "config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, server.host, login), 0o600)
	t.Setenv("DOCKER_CONFIG", home)
	prepare(t, store, config, "a")
}

func TestOnePullServesAllAndOutlivesItsCaller(t *testing.T) {
	server, store := newRegistry(t), newStore(t)
	config := configOf(t, "%s", server.push(t, imageOf(t, runtime.GOARCH, layer{"a": "a"})))
	ctx, leave := context.WithCancel(t.Context())
	resume := make(chan struct{})
	server.on(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "/blobs/") {
			leave()
			<-resume
		}
		return false
	})
	_, err := store.Prepare(ctx, config, "a")
	wantError(t, err, context.Canceled, "")
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			if _, err := store.Prepare(t.Context(), config, "a"); err != nil {
				t.Error(err)
			}
		})
	}
	close(resume)
	callers.Wait()
	if got := server.blobs.Load(); got != 2 {
		t.Errorf("%d downloads of two blobs", got)
	}
}

func TestAnArchiveIsReadAgainWhenItChanges(t *testing.T) {
	store, path := newStore(t), t.TempDir()+"/image.tar"
	for _, content := range []string{"first", "second"} {
		config := configOf(t, "%s", saved(t, path, imageOf(t, runtime.GOARCH, layer{"a": content})))
		wantFiles(t, mounted(t, prepare(t, store, config, "a")), map[string]string{"a": content})
	}
}
