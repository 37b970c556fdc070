package holder

import (
	"os"
	"path/filepath"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/cgroups/manager"
)

// holdersCgroup is shared, so a holder that is killed leaves none of its own behind.
const holdersCgroup = "/hardened-holders"

// leaveServicesCgroups keeps us from being charged to, or stopped with, the service.
// The function that it returns removes the holders' cgroup, unless another is still in it.
func leaveServicesCgroups() (remove func(), err error) {
	own, err := manager.New(&cgroups.Cgroup{Path: holdersCgroup, Resources: &cgroups.Resources{SkipDevices: true}})
	if err != nil {
		return func() {}, err
	}
	for range 10 { // another holder may be removing it
		if err = own.Apply(os.Getpid()); err == nil {
			break
		}
	}
	return func() {
		for _, folder := range own.GetPaths() {
			_ = cgroups.WriteCgroupProc(filepath.Dir(folder), os.Getpid())
			_ = os.Remove(folder)
		}
	}, err
}
