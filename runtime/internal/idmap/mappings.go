package idmap

import (
	"cmp"
	"hardened/policy"
	"hardened/runtime/internal/idrange"
	"math"
	"slices"

	"github.com/moby/sys/user"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// mappings turn a container's ids into the node's. They serve for users and for groups.
type mappings []user.IDMap

// newMappings maps the ordinary ids, and as many of the wanted larger ones as the range has spares for.
// A directory service or OpenShift gives its users such ids.
func newMappings(first uint32, wanted []uint32) mappings {
	m := mappings{{ID: 0, ParentID: int64(first), Count: idrange.Ordinary}}
	for _, id := range wanted {
		spare := int64(len(m) - 1)
		if _, isMapped := m.onNode(id); !isMapped && spare < idrange.Spares {
			m = append(m, user.IDMap{ID: int64(id), ParentID: int64(first) + idrange.Ordinary + spare, Count: 1})
		}
	}
	return m
}

// forFiles adds nearly every other id, as itself. The container has no rights over such an owner's files, but the
// kernel would not even unlink a file whose owner a mount lacks, and an engine would read it as nobody's.
func (m mappings) forFiles() mappings {
	first, _ := m.onNode(0)
	taken := slices.Concat(m, mappings{{ID: int64(first), Count: idrange.Size}, {ID: math.MaxUint32}})
	slices.SortFunc(taken, func(a, b user.IDMap) int { return cmp.Compare(a.ID, b.ID) })
	all := slices.Clone(m)
	var next int64
	for _, line := range taken {
		if line.ID > next {
			all = append(all, user.IDMap{ID: next, ParentID: next, Count: line.ID - next})
		}
		next = max(next, line.ID+line.Count)
	}
	return all
}

func idsOf(u specs.User) []uint32 { return slices.Concat([]uint32{u.UID, u.GID}, u.AdditionalGids) }

// volumeOwners looks no deeper than each volume itself, so that a start does not depend on their size.
func volumeOwners(plan *policy.Plan) (ids []uint32) {
	for _, mount := range plan.Spec.Mounts {
		var info unix.Stat_t
		if slices.Contains(plan.Volumes, mount.Destination) && unix.Stat(mount.Source, &info) == nil {
			ids = append(ids, info.Uid, info.Gid)
		}
	}
	return ids
}

func (m mappings) onNode(id uint32) (_ uint32, isMapped bool) {
	for _, line := range m {
		if offset := int64(id) - line.ID; offset >= 0 && offset < line.Count {
			return uint32(line.ParentID + offset), true
		}
	}
	return 0, false
}
