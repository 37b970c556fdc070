package rootfs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/sandbox/internal/errkind"
	"hash/maphash"
	"io"
	"os"
	"path/filepath"

	"github.com/containerd/containerd/v2/core/content"
	"github.com/containerd/containerd/v2/core/images"
	imagearchive "github.com/containerd/containerd/v2/core/images/archive"
	"github.com/containerd/containerd/v2/pkg/archive"
	"github.com/containerd/containerd/v2/pkg/archive/compression"
	"github.com/containerd/containerd/v2/plugins/content/local"
	"github.com/containerd/platforms"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// UnpackArchive fills an empty folder from an OCI or a Docker archive.
func UnpackArchive(ctx context.Context, dir string, file io.Reader, bounds Bounds) error {
	return UnpackFetched(ctx, dir, bounds, func(blobs content.Store) (oci.Descriptor, error) {
		stream, err := compression.DecompressStream(file)
		if err != nil {
			return oci.Descriptor{}, err
		}
		defer stream.Close()
		index, err := imagearchive.ImportIndex(ctx, blobs, bounds.Watch(ctx, dir, stream))
		if _, isOurs := errors.AsType[errkind.Kind](err); err != nil && !isOurs {
			err = fmt.Errorf("it is neither an OCI nor a Docker archive: %w", err)
		}
		return index, err
	})
}

// UnpackFetched fills an empty folder with the image that fetch stores. The store knows each blob by its real digest.
func UnpackFetched(
	ctx context.Context, dir string, bounds Bounds, fetch func(content.Store) (oci.Descriptor, error),
) error {
	path := filepath.Join(dir, "blobs")
	defer os.RemoveAll(path)
	blobs, err := local.NewStore(path)
	if err != nil {
		return err
	}
	target, err := fetch(blobs)
	if err != nil {
		return err
	}
	return unpack(ctx, dir, blobs, target, bounds)
}

// unpack takes the first image for this machine that a descriptor leads to.
func unpack(ctx context.Context, dir string, blobs content.Provider, target oci.Descriptor, bounds Bounds) error {
	manifest, err := images.Manifest(ctx, blobs, target, platforms.DefaultStrict())
	if err != nil {
		return fmt.Errorf("it has nothing for %s: %w", platforms.DefaultString(), err)
	}
	config, err := content.ReadBlob(ctx, blobs, manifest.Config)
	if err == nil {
		err = json.Unmarshal(config, &oci.Image{})
	}
	files := filepath.Join(dir, FilesName)
	err = errors.Join(err, os.WriteFile(filepath.Join(dir, configName), config, 0o600), os.Mkdir(files, 0o755))
	unpacked := &tally{bounds: bounds, dir: files, folders: map[uint64]bool{}, seed: maphash.MakeSeed()}
	for _, layer := range manifest.Layers {
		if err == nil {
			err = applyLayer(ctx, unpacked, blobs, layer)
		}
	}
	return err
}

func applyLayer(ctx context.Context, unpacked *tally, blobs content.Provider, layer oci.Descriptor) error {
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
	_, err = archive.Apply(ctx, unpacked.dir, stream, archive.WithFilter(unpacked.admit))
	return err
}
