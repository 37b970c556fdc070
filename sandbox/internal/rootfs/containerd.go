package rootfs

import (
	"cmp"
	"context"
	"fmt"
	"hardened/sandbox/internal/cache"
	"os"
	"strings"

	imagesapi "github.com/containerd/containerd/api/services/images/v1"
	"github.com/containerd/containerd/v2/core/content/proxy"
	"github.com/containerd/containerd/v2/defaults"
	"github.com/containerd/containerd/v2/pkg/namespaces"
	"github.com/distribution/reference"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
)

// unpackFromContainerd goes by the variables that ctr does. It does without containerd's
// client, whose start-up would be paid again by each sandbox's init.
func unpackFromContainerd(ctx context.Context, name string, bounds Bounds) (string, error) {
	address := cmp.Or(os.Getenv("CONTAINERD_ADDRESS"), defaults.DefaultAddress)
	conn, err := grpc.NewClient("unix:"+address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return "", err
	}
	defer conn.Close()
	names := []string{name}
	if full, err := reference.ParseDockerRef(name); err == nil {
		names = append(names, full.String())
	}
	searched := []string{namespaces.Default, "k8s.io", "moby"}
	if chosen := os.Getenv(namespaces.NamespaceEnvVar); chosen != "" {
		searched = []string{chosen}
	}
	for _, namespace := range searched {
		ctx := namespaces.WithNamespace(ctx, namespace)
		for _, name := range names {
			found, err := imagesapi.NewImagesClient(conn).Get(ctx, &imagesapi.GetImageRequest{Name: name})
			if status.Code(err) == codes.NotFound {
				continue
			} else if err != nil {
				return "", fmt.Errorf("it is not a file, and containerd does not answer at %s: %s",
					address, status.Convert(err).Message())
			}
			target := found.GetImage().GetTarget()
			return cache.Folder(ctx, "images", target.GetDigest(), func(dir string) error {
				return unpack(ctx, dir, proxy.NewContentStore(conn), oci.Descriptor{
					MediaType: target.GetMediaType(), Digest: digest.Digest(target.GetDigest()), Size: target.GetSize(),
				}, bounds)
			})
		}
	}
	return "", fmt.Errorf("it is not a file, and containerd has none of that name in %s; "+
		"pull it first, or give an archive from `docker save`", strings.Join(searched, ", "))
}
