package manager

import (
	"hardened/sandbox/internal/lasting"
	"testing"

	"github.com/opencontainers/cgroups"
)

// slice is as systemd's, whose removal succeeds and kills its members.
type slice struct {
	cgroups.Manager
	members   []int
	isStopped bool
}

func (s *slice) GetAllPids() ([]int, error) { return s.members, nil }

func (s *slice) Destroy() error {
	s.isStopped = true
	return nil
}

func TestACgroupWithUnknownProcessesStays(t *testing.T) {
	all, alices, bobs := &slice{members: []int{7}}, &slice{members: []int{7}}, &slice{}
	tree := cgroupTree{all: &cgroup{Manager: all}}
	tree.owners = map[lasting.Owner]*cgroup{alice: {Manager: alices}, bob: {Manager: bobs}}
	nobody := func() map[lasting.Owner]bool { return nil }
	tree.removeUnused(nobody)
	if alices.isStopped || !bobs.isStopped {
		t.Errorf("Alice's is %+v, and Bob's %+v", alices, bobs)
	}
	alices.members = nil
	tree.removeUnused(nobody)
	if all.isStopped || !alices.isStopped {
		t.Errorf("the top one is %+v, and Alice's %+v", all, alices)
	}
	all.members = nil
	tree.removeUnused(nobody)
	if !all.isStopped {
		t.Error("the top one stays, though it is empty")
	}
}
