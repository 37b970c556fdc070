package policy

import (
	"cmp"
	"fmt"
	"hardened/internal/codes"
	"hardened/policy/internal/tomltree"
	"slices"
	"strconv"
)

// Allowance holds the limits that can be set for a container which was prepared ahead. Zero leaves one as it is.
type Allowance struct {
	Memory int64 `json:"memory_bytes,omitempty"`
	CPUMS  int64 `json:"cpu_ms,omitempty"`
	WallMS int64 `json:"wall_ms,omitempty"`
}

func (a *Allowance) byKey() map[string]*int64 {
	return map[string]*int64{"memory": &a.Memory, "cpu_time": &a.CPUMS, "wall_time": &a.WallMS}
}

// each visits the limits that the allowance sets, until one fails.
func (a Allowance) each(visit func(limit, int64) error) error {
	values := a.byKey()
	for _, l := range allLimits {
		if value := values[l.key]; value != nil && *value != 0 {
			if err := visit(l, *value); err != nil {
				return err
			}
		}
	}
	return nil
}

// Tighten returns what a caller has asked for, laid over the allowance and the profile's limits.
// For more than those, the error is a [Refusal].
func (a Allowance) Tighten(asked Allowance, p *Profile) (Allowance, error) {
	standard := a.over(p.Limits)
	err := asked.each(func(l limit, value int64) error {
		switch what, most := fmt.Sprintf("%s of %s", l.key, l.format(value)), *l.in(&standard); {
		case value < l.least:
			return fmt.Errorf("the least %s is %s", l.key, l.format(l.least))
		case l.exceeds(value, most):
			var fix *Fix
			if *a.byKey()[l.key] == 0 || p.Origin.Language != "" {
				fix = p.raise(l, value)
			}
			return Refuse(codes.Loosening, what, onlyTightens+l.format(most), fix)
		}
		return nil
	})
	return Allowance{cmp.Or(asked.Memory, a.Memory), cmp.Or(asked.CPUMS, a.CPUMS), cmp.Or(asked.WallMS, a.WallMS)}, err
}

// AllowanceFor returns the limits of one sandbox: what its caller has asked for, over those of its language if that has
// this profile. It notes both in the profile's origin. The language may be empty.
func (c *Config) AllowanceFor(p *Profile, language string, asked Allowance) (Allowance, error) {
	if l := c.sandbox.Languages[language]; l.Profile == p.Name {
		p.Origin.Language = language
		p.Origin.LanguageLimits = l.Limits
	}
	_ = asked.each(func(l limit, _ int64) error {
		p.noteAsked("limits." + l.key)
		return nil
	})
	return p.Origin.LanguageLimits.Tighten(asked, p)
}

const onlyTightens = "a caller can only tighten a sandbox, and this one has "

func (a Allowance) over(limits Limits) Limits {
	limits.Memory = cmp.Or(a.Memory, limits.Memory)
	limits.CPUMS = cmp.Or(a.CPUMS, limits.CPUMS)
	limits.WallMS = cmp.Or(a.WallMS, limits.WallMS)
	return limits
}

// Allow returns the limits with an allowance applied, if it is within the ceilings. The error is a [Refusal].
func (t Terms) Allow(a Allowance) (Limits, error) {
	return a.over(t.Limits), a.each(t.Profile.checkCeiling)
}

// The modes, from the loosest. "blocked" files are not tighter than "read_only", which has no scratch.
var (
	networkModes    = []NetworkMode{NetworkAllowlist, NetworkLocalhostOnly, NetworkBlocked}
	filesystemModes = []FilesystemMode{FilesystemWritable, FilesystemTempOnly, FilesystemBlocked, FilesystemReadOnly}
)

// IsKnown reports whether the mode is one of the constants.
func (m NetworkMode) IsKnown() bool { return slices.Contains(networkModes, m) }

// IsKnown reports whether the mode is one of the constants.
func (m FilesystemMode) IsKnown() bool { return slices.Contains(filesystemModes, m) }

// WithModes returns the profile with tighter modes. An empty one stays as it is. The error is a [Refusal].
// It is for a container with no volumes, which alone "blocked" files would refuse.
func (p *Profile) WithModes(network NetworkMode, files FilesystemMode) (*Profile, error) {
	tighter := new(*p)
	if err := tighten(tighter, "network", &tighter.Network.Mode, network, networkModes); err != nil {
		return nil, err
	}
	return tighter, tighten(tighter, "filesystem", &tighter.Filesystem.Mode, files, filesystemModes)
}

func tighten[Mode ~string](p *Profile, table string, mode *Mode, asked Mode, modes []Mode) error {
	switch {
	case asked == "" || asked == *mode:
		return nil
	case slices.Index(modes, asked) < slices.Index(modes, *mode):
		what := fmt.Sprintf("the %s mode %.64q", table, asked)
		var fix *Fix
		if slices.Contains(modes, asked) {
			fix = p.edit(set(table+".mode", tomltree.Format(string(asked))))
		}
		return Refuse(codes.Loosening, what, onlyTightens+strconv.Quote(string(*mode)), fix)
	}
	*mode = asked
	p.noteAsked(table + ".mode")
	return nil
}
