package rootfile

import (
	"fmt"
	"hardened/internal/codes"
	"hardened/policy"
	"io/fs"
	"os"
	"path/filepath"
)

// CheckChosenKeys refuses a key that is missing, or that could be or become another tenant's.
// The error is a [policy.Refusal].
func CheckChosenKeys(keys []policy.ChosenKey) error {
	for _, key := range keys {
		if err := checkChosen(key); err != nil {
			return policy.Refuse(codes.Invalid, "the key for "+key.Env, err.Error(), nil)
		}
	}
	return nil
}

func checkChosen(key policy.ChosenKey) error {
	for step := key.File; len(step) > len(key.Folder); step = filepath.Dir(step) {
		info, err := os.Lstat(step)
		if err != nil {
			// Not the system's words: Docker would take them to be about the container's own program.
			return fmt.Errorf("this container's is %s, which is missing", key.File)
		}
		if info.Mode()&fs.ModeSymlink != 0 {
			return fmt.Errorf("%s is a link, which could lead to another's key; put a copy there", step)
		}
		// The file is read anew for each request, so nobody else may be able to put a link in its way later.
		if err := requireRootOnly(filepath.Dir(step), false); err != nil {
			return err
		}
	}
	return requireTrusted(key.Folder)
}
