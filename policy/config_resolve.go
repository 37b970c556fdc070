package policy

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// baseProfile is what every other profile extends, unless it names another.
	baseProfile = "default"
	// maxAncestors bounds a chain of extends.
	maxAncestors = 16
)

// resolve follows the draft's references. The config has no profile that a mistake stops.
func (d *draft) resolve() *Config {
	for _, r := range d.references {
		if d.profiles[r.name] == nil {
			d.stop(r.name, noSuchProfile(r.key, r.name, d.profiles))
		}
	}
	config := &Config{
		profiles: map[string]*Profile{}, menu: d.menu, namespaces: map[string]menu{},
		monitor: d.monitor, sandbox: d.sandbox, draft: d,
	}
	for namespace, own := range d.namespaces {
		own.standard = cmp.Or(own.standard, d.menu.standard)
		config.namespaces[namespace] = own
	}
	names := sortedKeys(d.profiles)
	chains := map[string][]string{}
	for _, name := range names {
		layers, chain, err := d.lineage(name)
		chains[name] = chain
		if slices.ContainsFunc(chain, func(link string) bool { return d.stopped[link] != nil }) {
			continue // what else is wrong may only follow from that
		}
		if err == nil {
			config.profiles[name], err = build(name, layers)
		}
		if err != nil {
			d.stop(name, err)
		}
	}
	for _, name := range names {
		for _, link := range chains[name] {
			if causes := d.stopped[link]; causes != nil {
				d.stopped[name] = appendNew(d.stopped[name], causes...)
				delete(config.profiles, name)
			}
		}
	}
	d.checkExceptions(config.profiles)
	d.trimLanguages(config.profiles)
	return config
}

func build(name string, layers []layer) (*Profile, error) {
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
	return profile, nil
}

// lineage returns the layers that make a profile, its remotest ancestor's first.
// The chain has its name and its ancestors', as far as they could be followed.
func (d *draft) lineage(name string) (layers []layer, chain []string, _ error) {
	var last *reference
	for {
		if slices.Contains(chain, name) {
			circle := strings.Join(append(chain, name), " → ")
			return nil, chain, last.key.Errorf("profiles extend each other in a circle: %s", circle)
		}
		chain = append(chain, name)
		if len(chain) > maxAncestors+1 {
			return nil, chain, last.key.Errorf("%s has more than %d ancestors", chain[0], maxAncestors)
		}
		layers = slices.Concat(d.profiles[name], layers)
		var extends *reference
		for _, l := range d.profiles[name] {
			extends = cmp.Or(l.extends, extends)
			if l.extends != nil && (!l.isBuiltIn || last == nil) {
				last = l.extends // an error names a line that the operator can change
			}
		}
		switch {
		case extends != nil:
			name = extends.name
		case name != baseProfile:
			name = baseProfile
		default:
			return layers, chain, nil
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
			const format = "%s is below the limit of %s on line %d"
			return ceiling.key.Errorf(format, kind.format(ceiling.value), kind.format(limit.value), limit.key.Line)
		}
		if hasCeiling {
			*ceilingNow = ceiling.value
			if kind.exceeds(*limitNow, ceiling.value) {
				*limitNow = ceiling.value
			}
		}
		if hasLimit {
			// A budget that was not there before is its own ceiling, or any container could ask for none.
			isNew := kind.isBudget() && *limitNow == 0 && !hasCeiling
			*limitNow = limit.value
			if isNew || kind.exceeds(limit.value, *ceilingNow) {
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
