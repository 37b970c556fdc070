package mountns

import (
	"errors"
	"fmt"
	"hardened/policy"
	"hardened/runtime/internal/host"
	"io/fs"
	"os"
	"strings"
)

// MakeMountPoints comes before libcontainer mounts anything. It makes the folders that the plan needs in the image,
// and that libcontainer would give the wrong owner or mode.
func MakeMountPoints(plan *policy.Plan) error {
	if err := makeWritablePaths(plan); err != nil || plan.Egress.Trust == nil {
		return err
	}
	return host.MakeInHome(plan.Spec, plan.Egress.Trust.Folders)
}

// makeWritablePaths adds those that the image lacks, for any user to write in.
func makeWritablePaths(plan *policy.Plan) error {
	if len(plan.WritableInImage) == 0 {
		return nil
	}
	root, err := os.OpenRoot(plan.Spec.Root.Path)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, path := range plan.WritableInImage {
		path = strings.TrimPrefix(path, "/")
		if _, err := root.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := errors.Join(root.MkdirAll(path, 0o755), root.Chmod(path, 0o777|os.ModeSticky)); err != nil {
			return fmt.Errorf("make the writable path /%s: %w", path, err)
		}
	}
	return nil
}

// Prepare does what cannot be asked of libcontainer, among the mounts of a container that has not started.
func Prepare(initPID int, plan *policy.Plan) error {
	if trust := plan.Egress.Trust; trust != nil && len(trust.Folders) > 0 {
		if err := Change(initPID, func() error { return copyTrustStores(trust.Folders) }); err != nil {
			return err
		}
	}
	scratch := plan.Task.Scratch
	if len(scratch) < 2 {
		return nil
	}
	return Change(initPID, func() error {
		for _, other := range scratch[1:] {
			if err := share(scratch[0], other); err != nil {
				return err
			}
		}
		return nil
	})
}
