package enginenames

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
)

// linkFolder, beside the records, has a link to each store that has been met.
const linkFolder = "engines"

// Usual are the stores that engines have unless they are told otherwise.
var Usual = []Store{"/var/lib/docker/containers", "/var/lib/containers/storage/overlay-containers"}

// Remember adds a store to those that [Known] gives. If that fails, the records still have each container's first name.
func (s Store) Remember(recordsDir string) {
	links := filepath.Join(recordsDir, linkFolder)
	_ = os.Mkdir(links, 0o700)
	_ = os.Symlink(string(s), filepath.Join(links, fmt.Sprintf("%.8x", sha256.Sum256([]byte(s)))))
}

// Stores are those of several engines.
type Stores []Store

// Known returns the stores that have been remembered.
func Known(recordsDir string) (stores Stores) {
	links, _ := os.ReadDir(filepath.Join(recordsDir, linkFolder))
	for _, link := range links {
		if target, err := os.Readlink(filepath.Join(recordsDir, linkFolder, link.Name())); err == nil {
			stores = append(stores, Store(target))
		}
	}
	return stores
}

// Name is [Store.Name] for whichever has the container.
func (stores Stores) Name(id string) string {
	for _, store := range stores {
		if name := store.Name(id); name != "" {
			return name
		}
	}
	return ""
}

// Names is [Store.Names] for them all.
func (stores Stores) Names() map[string]string {
	names := map[string]string{}
	for _, store := range stores {
		maps.Copy(names, store.Names())
	}
	return names
}
