package enginenames

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Find returns the store of the engine that made a request, and the container's name there. Both may be empty.
func Find(id, bundle string, spec *specs.Spec) (Store, string) {
	for _, store := range slices.Concat(dockerStores(spec), podmanStores(id, bundle), nerdctlStores(id, spec)) {
		if name := store.Name(id); name != "" {
			return store, name
		}
	}
	return "", ""
}

// FindDocker returns what Docker keeps of the container that a request is for, if the engine is Docker.
func FindDocker(id string, spec *specs.Spec) DockerContainer {
	for _, store := range dockerStores(spec) {
		if container := store.Docker(id); container.Name != "" {
			return container
		}
	}
	return DockerContainer{}
}

// above returns the folder so many levels above a path.
func above(path string, levels int) string {
	return filepath.Join(path, strings.Repeat("../", levels))
}

// dockerStores are where Docker's may be. Every storage driver has a root filesystem three levels below Docker's root,
// as in overlay2/LAYER/merged, but Docker 24 leaves that to containerd if it has the images. Then the hosts and
// hostname files lead there, though they are another container's if this one joins its network.
func dockerStores(spec *specs.Spec) (stores []Store) {
	if spec.Root != nil {
		stores = append(stores, Store(filepath.Join(above(spec.Root.Path, 3), "containers")))
	}
	for _, mount := range spec.Mounts {
		if store := Store(above(mount.Source, 2)); store.isDocker() && !slices.Contains(stores, store) {
			stores = append(stores, store)
		}
	}
	return stores
}

// podmanStores goes by the bundle, which is STORE/ID/userdata.
func podmanStores(id, bundle string) []Store {
	if !strings.HasSuffix(bundle, "-containers/"+id+"/userdata") {
		return nil
	}
	return []Store{Store(above(bundle, 2))}
}

// nerdctlStores goes by the container's state, which is in ROOT/containers/NAMESPACE/ID.
// The annotation nerdctl/name would not do, since it misses a rename.
func nerdctlStores(id string, spec *specs.Spec) []Store {
	state := spec.Annotations["nerdctl/state-dir"]
	if !filepath.IsAbs(state) || filepath.Base(state) != id {
		return nil
	}
	return []Store{Store(filepath.Join(above(state, 3), "names", filepath.Base(above(state, 1))))}
}
