//go:build lane

package critest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hardened/integration/internal/check"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
)

const (
	hostsDir     = "/etc/containerd/certs.d"
	manifestType = "application/vnd.oci.image.manifest.v1+json"
)

type object = map[string]any

// registry makes up an image for whatever name it is asked for.
type registry struct {
	base  []byte   // the layer that all images share
	blobs sync.Map // by digest
}

// startRegistry serves images on loopback, in place of every registry. It returns what containerd's config needs.
func startRegistry(t *testing.T, base []byte) string {
	server := httptest.NewServer(&registry{base: base})
	t.Cleanup(server.Close)
	// As the server, and not as a mirror, so that there is no real registry to fall back on.
	check.NoError(t, os.MkdirAll(hostsDir+"/_default", 0o755))
	check.NoError(t, os.WriteFile(hostsDir+"/_default/hosts.toml", fmt.Appendf(nil, "server = %q\n", server.URL), 0o644))
	return fmt.Sprintf("[plugins.'io.containerd.cri.v1.images'.registry]\n  config_path = %q\n", hostsDir)
}

func (r *registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	dir, reference := path.Split(request.URL.Path)
	if repository, ok := strings.CutSuffix(dir, "/manifests/"); ok {
		w.Header().Set("Content-Type", manifestType)
		if !strings.HasPrefix(reference, "sha256:") {
			var err error
			if reference, err = r.publish(standIn(path.Base(repository), reference)); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
		}
	}
	blob, ok := r.blobs.Load(reference)
	if !ok {
		http.NotFound(w, request)
		return
	}
	w.Header().Set("Docker-Content-Digest", reference)
	w.Header().Set("Content-Length", strconv.Itoa(len(blob.([]byte))))
	_, _ = w.Write(blob.([]byte))
}

// publish returns the digest of an image's manifest.
func (r *registry) publish(i image) (string, error) {
	layer := r.store("application/vnd.oci.image.layer.v1.tar", r.base)
	config, err := json.Marshal(object{
		"os": "linux", "architecture": runtime.GOARCH,
		"config": object{"Cmd": i.command, "User": i.user, "Env": []string{"PATH=/bin"}, "Labels": object{"name": i.name}},
		"rootfs": object{"type": "layers", "diff_ids": []string{layer.Digest}},
	})
	if err != nil {
		return "", err
	}
	manifest, err := json.Marshal(object{
		"schemaVersion": 2, "mediaType": manifestType,
		"config": r.store("application/vnd.oci.image.config.v1+json", config), "layers": []descriptor{layer},
	})
	return r.store(manifestType, manifest).Digest, err
}

type descriptor struct {
	MediaType string `json:"mediaType"`
	Digest    string `json:"digest"`
	Size      int    `json:"size"`
}

func (r *registry) store(mediaType string, blob []byte) descriptor {
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(blob))
	r.blobs.Store(digest, blob)
	return descriptor{mediaType, digest, len(blob)}
}
