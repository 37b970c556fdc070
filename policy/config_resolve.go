package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

const (
	// baseProfile is what every other profile extends, unless it names another.
	baseProfile = "default"
	// maxAncestors bounds a chain of extends.
	maxAncestors = 16
)

// resolve follows the draft's references.
func (d *draft) resolve() (*Config, error) {
	for _, r := range d.references {
		if d.profiles[r.name] == nil {
			return nil, noSuchProfile(r.key, r.name, d.profiles)
		}
	}
	config := &Config{profiles: map[string]*Profile{}, menu: d.menu, namespaces: map[string]menu{}, draft: d}
	for namespace, own := range d.namespaces {
		config.namespaces[namespace] = menu{cmp.Or(own.standard, d.menu.standard), own.selectable}
	}
	for _, name := range slices.Sorted(maps.Keys(d.profiles)) {
		layers, err := d.lineage(name)
		if err != nil {
			return nil, err
		}
		profile := &Profile{Name: name}
		for _, l := range layers {
			if err := l.applyTo(profile); err != nil {
				return nil, err
			}
		}
		for _, l := range layers {
			for _, check := range l.checks {
				if err := check(profile); err != nil {
					return nil, err
				}
			}
		}
		config.profiles[name] = profile
	}
	return config, nil
}

// lineage returns the layers that make a profile, its remotest ancestor's first.
func (d *draft) lineage(name string) ([]layer, error) {
	var (
		layers []layer
		chain  []string
		last   *reference
	)
	for {
		if slices.Contains(chain, name) {
			return nil, last.key.Errorf("profiles extend each other in a circle: %s", strings.Join(append(chain, name), " → "))
		}
		if chain = append(chain, name); len(chain) > maxAncestors+1 {
			return nil, last.key.Errorf("%s has more than %d ancestors", chain[0], maxAncestors)
		}
		layers = slices.Concat(d.profiles[name], layers)
		var extends *reference
		for _, l := range d.profiles[name] {
			if extends = cmp.Or(l.extends, extends); l.extends != nil && (!l.isBuiltIn || last == nil) {
				last = l.extends // an error names a line that the operator can change
			}
		}
		switch {
		case extends != nil:
			name = extends.name
		case name != baseProfile:
			name = baseProfile
		default:
			return layers, nil
		}
	}
}

// applyTo lays the layer over what the profile has inherited. Where that would leave a ceiling
// below its limit, the inherited one of the two gives way: what was written last always holds.
func (l layer) applyTo(p *Profile) error {
	for _, kind := range allLimits {
		limit, hasLimit := l.limits[kind.key]
		ceiling, hasCeiling := l.ceilings[kind.key]
		limitNow, ceilingNow := kind.in(&p.Limits), kind.in(&p.Ceilings)
		if hasLimit && hasCeiling && kind.exceeds(limit.value, ceiling.value) && !isShare(ceiling) {
			return ceiling.key.Errorf("%s is below the limit of %s on line %d", kind.format(ceiling.value), kind.format(limit.value), limit.key.Line)
		}
		if hasCeiling {
			if *ceilingNow = ceiling.value; kind.exceeds(*limitNow, ceiling.value) {
				*limitNow = ceiling.value
			}
		}
		if hasLimit {
			// A budget that was not there before is its own ceiling, or any container could ask for none.
			isNew := kind.isBudget() && *limitNow == 0 && !hasCeiling
			if *limitNow = limit.value; isNew || kind.exceeds(limit.value, *ceilingNow) {
				*ceilingNow = limit.value
			}
		}
	}
	for _, edit := range l.edits {
		edit(p)
	}
	return nil
}

// isShare reports whether a value depends on the node. One file must serve nodes of any size.
func isShare(s setting) bool {
	text, _ := s.key.Value.(string)
	return strings.Contains(text, "%")
}
