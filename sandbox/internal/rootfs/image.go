package rootfs

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/internal/jsonfile"
	"hardened/sandbox/internal/cache"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/containerd/containerd/v2/core/content"
	"github.com/containerd/containerd/v2/core/images"
	imagearchive "github.com/containerd/containerd/v2/core/images/archive"
	"github.com/containerd/containerd/v2/pkg/archive"
	"github.com/containerd/containerd/v2/pkg/archive/compression"
	"github.com/containerd/containerd/v2/plugins/content/local"
	"github.com/containerd/platforms"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/sys/unix"
)

// What an unpacked image's folder has.
const (
	filesName  = "files"
	configName = "config.json"
)

// Image makes a root, in an empty folder, of an archive or of an image that containerd has. Nothing is downloaded.
func Image(ctx context.Context, dir, name string) (Root, error) {
	unpack := unpackFromContainerd
	if _, err := os.Stat(name); err == nil || looksLikePath(name) {
		unpack = unpackArchive
	}
	unpacked, err := unpack(ctx, name)
	var config oci.Image
	if err == nil {
		err = jsonfile.Read(filepath.Join(unpacked, configName), &config)
	}
	if err != nil {
		return Root{}, fmt.Errorf("the image %s: %w", name, err)
	}
	if err := mountWorkspace(dir); err != nil {
		return Root{}, err
	}
	root, skeleton := filepath.Join(dir, "root"), filepath.Join(dir, "skeleton")
	// A sandbox's scratch would start as a copy of the image's /tmp.
	err = errors.Join(makeSkeleton(skeleton), unix.Setxattr(skeleton+"/tmp", "trusted.overlay.opaque", []byte("y"), 0))
	if err == nil {
		err = mountOverlay(root, skeleton, filepath.Join(unpacked, filesName))
	}
	env := append([]string{standardPath}, config.Config.Env...)
	return Root{Path: root, Env: env, Origin: unpacked}, err
}

func looksLikePath(name string) bool {
	return strings.HasPrefix(name, "/") || strings.HasPrefix(name, ".") || strings.Contains(filepath.Base(name), ".tar")
}

// unpackArchive knows an archive again by its inode and times, since reading it would take as long as unpacking it.
func unpackArchive(ctx context.Context, path string) (string, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return "", errors.New("it is not a file; give an archive, as from `docker save` or `ctr image export`")
	}
	id := info.Sys().(*syscall.Stat_t)
	return cache.Folder(ctx, "images", fmt.Sprint(id.Dev, id.Ino, id.Size, id.Ctim), func(dir string) error {
		blobs := filepath.Join(dir, "blobs")
		defer os.RemoveAll(blobs)
		imported, err := local.NewStore(blobs)
		if err != nil {
			return err
		}
		stream, err := compression.DecompressStream(file)
		if err != nil {
			return err
		}
		defer stream.Close()
		index, err := imagearchive.ImportIndex(ctx, imported, stream)
		if err != nil {
			return fmt.Errorf("it is neither an OCI nor a Docker archive: %w", err)
		}
		return unpack(ctx, dir, imported, index)
	})
}

// unpack takes the first image for this machine that a descriptor leads to.
func unpack(ctx context.Context, dir string, blobs content.Provider, target oci.Descriptor) error {
	manifest, err := images.Manifest(ctx, blobs, target, platforms.DefaultStrict())
	if err != nil {
		return fmt.Errorf("it has nothing for %s: %w", platforms.DefaultString(), err)
	}
	config, err := content.ReadBlob(ctx, blobs, manifest.Config)
	if err == nil {
		err = json.Unmarshal(config, &oci.Image{})
	}
	files := filepath.Join(dir, filesName)
	err = errors.Join(err, os.WriteFile(filepath.Join(dir, configName), config, 0o600), os.Mkdir(files, 0o755))
	for _, layer := range manifest.Layers {
		if err == nil {
			err = applyLayer(ctx, files, blobs, layer)
		}
	}
	return err
}

func applyLayer(ctx context.Context, dir string, blobs content.Provider, layer oci.Descriptor) error {
	blob, err := blobs.ReaderAt(ctx, layer)
	if err != nil {
		return err
	}
	defer blob.Close()
	stream, err := compression.DecompressStream(content.NewReader(blob))
	if err != nil {
		return err
	}
	defer stream.Close()
	_, err = archive.Apply(ctx, dir, stream, archive.WithFilter(func(entry *tar.Header) (bool, error) {
		return entry.Typeflag != tar.TypeChar && entry.Typeflag != tar.TypeBlock && entry.Typeflag != tar.TypeFifo, nil
	}))
	return err
}
