package runtime

import (
	"errors"
	"fmt"
	"hardened/policy"
	"hardened/runtime/internal/host"
	"hardened/runtime/internal/mountns"
	"io/fs"
	"path/filepath"
)

// copyTrustStores fills the mounts that cover a container's trust stores.
func copyTrustStores(initPID int, trust *policy.Trust) error {
	if trust == nil || len(trust.Folders) == 0 {
		return nil
	}
	return mountns.Do(initPID, func() error {
		if err := mountns.KeepMountsIn(); err != nil {
			return err
		}
		for i, planned := range trust.Folders {
			folder, err := filepath.EvalSymlinks(planned) // a volume may have links of its own
			switch {
			case errors.Is(err, fs.ErrNotExist): // a later mount covers it
				continue
			case err == nil && !host.MayBeAStore(folder):
				err = fmt.Errorf("the trust store %s leads to %s", planned, folder)
			case err == nil:
				trust.Folders[i] = folder // the monitor follows no link
				err = mountns.CopyUp(folder)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
