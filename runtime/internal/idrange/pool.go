package idrange

import (
	"errors"
	"fmt"
	"hardened/internal/layout"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/moby/sys/user"
)

// Owner is the name under which /etc/subuid can give us other ids than those of [defaultPool].
const Owner = "hardened"

var ownLine = regexp.MustCompile(`(?m)^\s*` + Owner + `[: \t]`)

// span is the ids from first up to, and without, end.
type span struct{ first, end int64 }

var defaultPool = span{layout.PrivateIDs, layout.EndOfIDs}

// findFree begins at a random range. The kernel frees some of what it charges to an id a while after its last process.
func (t Table) findFree(leases []lease) (uint32, error) {
	pools, taken, err := t.survey()
	if err != nil {
		return 0, err
	}
	for _, l := range leases {
		taken = append(taken, span{int64(l.first), int64(l.first) + Size})
	}
	var firsts []int64
	for _, pool := range pools {
		for first := max(pool.first, Ordinary); first+Size <= min(pool.end, math.MaxUint32); first += Size {
			firsts = append(firsts, first)
		}
	}
	if len(firsts) == 0 {
		return 0, fmt.Errorf("%w: the lines for %s in /etc/subuid hold not even one", ErrExhausted, Owner)
	}
	offset := rand.Int()
	for i := range firsts {
		first := firsts[(offset%len(firsts)+i)%len(firsts)]
		if !slices.ContainsFunc(taken, func(s span) bool { return s.first < first+Size && first < s.end }) {
			return uint32(first), nil
		}
	}
	return 0, ErrExhausted
}

// survey returns the ids that are ours to hand out, and those that the node's users and groups have.
func (t Table) survey() (pools, taken []span, _ error) {
	users, usersErr := user.ParsePasswdFile(filepath.Join(t.Etc, "passwd"))
	groups, groupsErr := user.ParseGroupFile(filepath.Join(t.Etc, "group"))
	subUIDs, subUIDsErr := user.ParseSubIDFile(filepath.Join(t.Etc, "subuid"))
	subGIDs, subGIDsErr := user.ParseSubIDFile(filepath.Join(t.Etc, "subgid"))
	for _, err := range []error{usersErr, groupsErr, subUIDsErr, subGIDsErr} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, nil, err
		}
	}
	one := func(id int) span { return span{int64(id), int64(id) + 1} }
	for _, u := range users {
		taken = append(taken, one(u.Uid), one(u.Gid))
	}
	for _, g := range groups {
		taken = append(taken, one(g.Gid))
	}
	for i, ids := range slices.Concat(subUIDs, subGIDs) {
		switch given := (span{ids.SubID, ids.SubID + ids.Count}); {
		case ids.Name != Owner:
			taken = append(taken, given)
		case i < len(subUIDs):
			pools = append(pools, given)
		}
	}
	lines, _ := os.ReadFile(filepath.Join(t.Etc, "subuid"))
	if len(ownLine.FindAll(lines, -1)) > len(pools) { // the parser skips a line that is malformed
		return nil, nil, fmt.Errorf("a line for %s in /etc/subuid is not of the form %[1]s:FIRST:COUNT", Owner)
	}
	if pools == nil {
		pools = []span{defaultPool}
	}
	return pools, taken, nil
}
