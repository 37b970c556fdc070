package idmap

import (
	"cmp"
	"hardened/runtime/internal/idrange"
	"math"
	"slices"

	"github.com/moby/sys/user"
)

// mappings turn a container's ids into the node's. They serve for users and for groups.
type mappings []user.IDMap

func ordinaryMappings(first uint32) mappings {
	return mappings{{ID: 0, ParentID: int64(first), Count: idrange.Ordinary}}
}

// with adds as many larger ids as the range has spares for. A directory service or OpenShift gives its users such ids.
// The id itself picks its spare, so that the namespaces of one pod seldom disagree.
func (m mappings) with(wanted []uint32) mappings {
	const prime = 61 // large ids are often round numbers
	first, _ := m.onNode(0)
	spares := int64(first) + idrange.Ordinary
	m = slices.Clone(m)
	for _, id := range wanted {
		if _, isMapped := m.onNode(id); isMapped || len(m) > idrange.Spares || id == math.MaxUint32 {
			continue
		}
		spare := int64(id % prime)
		for slices.ContainsFunc(m, func(line user.IDMap) bool { return line.ParentID == spares+spare }) {
			spare = (spare + 1) % idrange.Spares
		}
		m = append(m, user.IDMap{ID: int64(id), ParentID: spares + spare, Count: 1})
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

func (m mappings) firstLacking(ids []uint32) (_ uint32, isLacking bool) {
	for _, id := range ids {
		if _, isMapped := m.onNode(id); !isMapped {
			return id, true
		}
	}
	return 0, false
}

func (m mappings) onNode(id uint32) (_ uint32, isMapped bool) {
	for _, line := range m {
		if offset := int64(id) - line.ID; offset >= 0 && offset < line.Count {
			return uint32(line.ParentID + offset), true
		}
	}
	return 0, false
}
