package roots

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/rootfs"
	"io"
	"net/http"
	"net/netip"
	"runtime"
	"time"

	"github.com/containerd/containerd/v2/core/content"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/sync/errgroup"
)

const (
	// tagLife is how long a tag is taken to mean the same image.
	tagLife = time.Hour
	// downloads is how many blobs of an image are fetched at once.
	downloads = 3
	// longestConfig bounds an image's settings, which are read into memory.
	longestConfig = 4 << 20
)

// registry is an image that is pulled.
func (s *Store) registry(image string, bounds rootfs.Bounds) (source, error) {
	from := source{name: "registry " + image, stamp: image}
	reference, err := name.ParseReference(image)
	if err != nil {
		return from, fmt.Errorf("the image %s: %w", image, err)
	}
	if _, isTag := reference.(name.Tag); isTag {
		from.life = tagLife
	}
	from.make = func(ctx context.Context) (Base, error) {
		p := pull{repository: reference.Context(), bounds: bounds}
		if err := p.lookUp(ctx, reference); err != nil {
			if answer, ok := errors.AsType[*transport.Error](err); ok && len(answer.Errors) == 0 {
				err = fmt.Errorf("its registry has answered with the status %d", answer.StatusCode)
			}
			return Base{}, errkind.Unreachable.Errorf("look up the image %s: %w", image, err)
		}
		return s.image(image, p.target.Digest.String(), func(dir string) error {
			return rootfs.UnpackFetched(ctx, dir, bounds, func(blobs content.Store) (oci.Descriptor, error) {
				return p.target, p.fetch(ctx, dir, blobs)
			})
		})
	}
	return from, nil
}

type pull struct {
	repository name.Repository
	bounds     rootfs.Bounds
	puller     *remote.Puller
	// target describes the manifest for this machine.
	target   oci.Descriptor
	manifest []byte
}

func (p *pull) lookUp(ctx context.Context, reference name.Reference) (err error) {
	p.puller, err = remote.NewPuller(remote.WithAuthFromKeychain(authn.DefaultKeychain),
		remote.WithTransport(secureTransport{registryTransport()}),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}))
	if err != nil {
		return err
	}
	found, err := p.puller.Get(ctx, reference)
	if err != nil {
		return err
	}
	image, err := found.Image()
	if err != nil {
		return err
	}
	if p.manifest, err = image.RawManifest(); err != nil {
		return err
	}
	kind, err := image.MediaType()
	p.target = oci.Descriptor{
		MediaType: string(kind), Digest: digest.FromBytes(p.manifest), Size: int64(len(p.manifest)),
	}
	return err
}

// fetch stores each blob, and so checks its digest, before any is unpacked.
func (p *pull) fetch(ctx context.Context, dir string, blobs content.Store) error {
	wanted, err := p.listBlobs()
	if err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(downloads)
	for hash, size := range wanted {
		group.Go(func() error {
			blob := oci.Descriptor{Digest: digest.Digest(hash.String()), Size: size}
			if err := p.fetchBlob(groupCtx, dir, blobs, blob); err != nil {
				return fmt.Errorf("fetch %s: %w", hash, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return content.WriteBlob(ctx, blobs, "manifest", bytes.NewReader(p.manifest), p.target)
}

// listBlobs returns each one's size.
func (p *pull) listBlobs() (map[v1.Hash]int64, error) {
	manifest, err := v1.ParseManifest(bytes.NewReader(p.manifest))
	if err != nil {
		return nil, err
	}
	if manifest.Config.Size > longestConfig {
		return nil, fmt.Errorf("its settings are longer than %d MiB", longestConfig>>20)
	}
	var total int64
	wanted := map[v1.Hash]int64{}
	for _, blob := range append(manifest.Layers, manifest.Config) {
		if blob.Size <= 0 || total+blob.Size < 0 {
			return nil, fmt.Errorf("its manifest gives a blob the size %d", blob.Size)
		}
		total += blob.Size
		wanted[blob.Digest] = blob.Size
	}
	return wanted, p.bounds.CheckPacked(total)
}

// fetchBlob asks only the registry, and no address that the manifest names.
func (p *pull) fetchBlob(ctx context.Context, dir string, blobs content.Store, blob oci.Descriptor) error {
	layer, err := p.puller.Layer(ctx, p.repository.Digest(blob.Digest.String()))
	if err != nil {
		return err
	}
	body, err := layer.Compressed()
	if err != nil {
		return err
	}
	defer body.Close()
	watched := p.bounds.Watch(ctx, dir, io.LimitReader(body, blob.Size))
	return content.WriteBlob(ctx, blobs, blob.Digest.String(), watched, blob)
}

func registryTransport() http.RoundTripper {
	transport := remote.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = time.Minute
	return transport
}

// secureTransport is needed because the library would fall back to plain HTTP for any private address.
type secureTransport struct{ next http.RoundTripper }

func (t secureTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	host := request.URL.Hostname()
	address, _ := netip.ParseAddr(host)
	if request.URL.Scheme != "https" && host != "localhost" && !address.IsLoopback() {
		return nil, fmt.Errorf("%s is not on loopback, so it must speak HTTPS", host)
	}
	return t.next.RoundTrip(request)
}
