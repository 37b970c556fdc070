package idmap

import (
	"hardened/runtime/internal/idrange"
	"slices"

	"github.com/moby/sys/user"
	"github.com/opencontainers/runtime-spec/specs-go"
)

// mappings turn a container's ids into the node's. They serve for users and for groups.
type mappings []user.IDMap

// newMappings maps the ordinary ids, and as many of a process's larger ones as the range has spares for.
// A directory service or OpenShift gives its users such ids.
func newMappings(first uint32, of specs.User) mappings {
	m := mappings{{ID: 0, ParentID: int64(first), Count: idrange.Ordinary}}
	for _, id := range idsOf(of) {
		spare := int64(len(m) - 1)
		if _, isMapped := m.onNode(id); !isMapped && spare < idrange.Spares {
			m = append(m, user.IDMap{ID: int64(id), ParentID: int64(first) + idrange.Ordinary + spare, Count: 1})
		}
	}
	return m
}

func idsOf(u specs.User) []uint32 { return slices.Concat([]uint32{u.UID, u.GID}, u.AdditionalGids) }

func (m mappings) onNode(id uint32) (_ uint32, isMapped bool) {
	for _, line := range m {
		if offset := int64(id) - line.ID; offset >= 0 && offset < line.Count {
			return uint32(line.ParentID + offset), true
		}
	}
	return 0, false
}
