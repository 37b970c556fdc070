package mountns

import (
	"errors"
	"fmt"
	"hardened/runtime/internal/host"
	"io/fs"
	"path/filepath"
)

// copyTrustStores fills the mounts that cover a container's trust stores. It changes the thread's identity,
// and replaces each folder in the list by its path with no link in it, since the monitor follows none.
func copyTrustStores(folders []string) error {
	for i, planned := range folders {
		folder, err := filepath.EvalSymlinks(planned) // a volume may have links of its own
		switch {
		case errors.Is(err, fs.ErrNotExist): // a later mount covers it
			continue
		case err != nil:
			return err
		case !host.MayBeAStore(folder):
			return fmt.Errorf("the trust store %s leads to %s", planned, folder)
		}
		folders[i] = folder
		if err := copyUp(folder); err != nil {
			return fmt.Errorf("copy %s to memory: %w", folder, err)
		}
	}
	return nil
}
