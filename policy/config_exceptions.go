package policy

import (
	"cmp"
	"hardened/policy/internal/tomltree"
	"maps"
	"path"
	"slices"
	"strings"
)

const (
	maxExceptions = 1024
	denyKey       = "network.deny"
)

// exception is one [[exceptions.PROFILE.SELECTOR]] table. It changes a profile for some callers.
// Its lists add to the profile's, and any number of files may have one, so that a fix can be saved as it is.
// The profile's heirs get only its network.deny, or a container could shed that by choosing one of them.
type exception struct {
	layer
	profile, selector string
	isSelectable      bool
	// mistake refuses the containers that the exception would apply to.
	mistake string
}

func (d *draft) readExceptions(table *tomltree.Key) error {
	return table.Each(func(profile *tomltree.Key) error {
		return profile.Each(func(list *tomltree.Key) error {
			if !isSelector(list.Name) {
				return list.Errorf("an exception is for %s", validSelectors)
			}
			read := func(key *tomltree.Key) (*exception, error) { return d.readException(profile.Name, list.Name, key) }
			more, err := tomltree.Tables(list, maxExceptions, read)
			d.exceptions = append(d.exceptions, more...)
			if len(d.exceptions) > maxExceptions {
				return list.Errorf("more than %d exceptions", maxExceptions)
			}
			return err
		})
	})
}

func (d *draft) readException(profile, selector string, table *tomltree.Key) (*exception, error) {
	table.Name = profile
	e := &exception{layer: newLayer(table), profile: profile, selector: strings.TrimSuffix(selector, defaultTag)}
	readers := d.exceptionReaders(e)
	err := d.explained(table.Read(readers))
	if err != nil && hidesOtherTables(table, readers) {
		return nil, err
	}
	d.failException(e, err)
	d.refer(table, profile)
	if e.isSelectable && selector == EveryCaller {
		d.menu.selectable = append(d.menu.selectable, profile)
	}
	return e, nil
}

func (d *draft) exceptionReaders(e *exception) tomltree.Readers {
	e.adds = true
	readers := d.profileReaders(&e.layer)
	delete(readers, "extends")
	readers["selectable"] = into(&e.isSelectable, boolean)
	readCredentials := readers["credentials"]
	readers["credentials"] = func(key *tomltree.Key) error {
		err := readCredentials(key)
		e.edits = append(e.edits, keepLastCredentials)
		return err
	}
	return readers
}

// keepLastCredentials lets an exception's credential replace the profile's for the same variable.
func keepLastCredentials(p *Profile) {
	var kept []Credential
	for _, c := range p.Credentials {
		kept = slices.DeleteFunc(kept, func(old Credential) bool { return old.Env == c.Env })
		kept = append(kept, c)
	}
	p.Credentials = kept
}

func (d *draft) failException(e *exception, err error) {
	if err != nil && e.mistake == "" {
		e.mistake = err.Error()
		d.mistakes = appendNew(d.mistakes, e.mistake)
	}
}

// exceptionsFor returns those that apply to a caller's containers under a profile. A narrower one comes later.
func (d *draft) exceptionsFor(profile string, selectors ...string) (found []*exception) {
	for _, selector := range selectors {
		for _, e := range d.exceptions {
			if e.profile == profile && e.selector == selector {
				found = append(found, e)
			}
		}
	}
	return found
}

// inheritedBy returns the exceptions to a profile's ancestors that have network.deny, each cut down to that key.
func (d *draft) inheritedBy(profile string) (found []*exception) {
	_, chain, _ := d.lineage(profile)
	for _, e := range d.exceptions {
		if !slices.Contains(chain[1:], e.profile) {
			continue
		}
		// This goes by what is written, since a mistake may have kept the key from being read.
		e.eachSetting(e.key, func(name string, key *tomltree.Key) {
			if name == denyKey {
				part := &exception{layer: newLayer(key), profile: e.profile, selector: e.selector, mistake: e.mistake}
				part.deny(key, e.denied)
				found = append(found, part)
			}
		})
	}
	return found
}

func (e *exception) table() string {
	return "exceptions." + e.profile + "." + tomltree.FormatName(e.selector)
}

// checkExceptions builds each profile for each of its selectors, so that a mistake shows before a container meets it.
func (d *draft) checkExceptions(profiles map[string]*Profile) {
	isChecked := map[[2]string]bool{}
	for _, e := range d.exceptions {
		if pair := [2]string{e.profile, e.selector}; profiles[e.profile] != nil && !isChecked[pair] {
			isChecked[pair] = true
			_, err := d.buildWith(e.profile, d.exceptionsFor(e.profile, appendNew(nil, EveryCaller, e.selector)...))
			d.failException(e, err)
		}
	}
}

func (d *draft) buildWith(name string, exceptions []*exception) (*Profile, error) {
	layers, _, _ := d.lineage(name)
	for i, e := range exceptions {
		l := e.layer
		for _, earlier := range exceptions[:i] {
			if earlier.selector == e.selector {
				l.limits = withoutLower(l.limits, earlier.limits)
				l.ceilings = withoutLower(l.ceilings, earlier.ceilings)
			}
		}
		layers = append(layers, l)
	}
	return build(name, layers)
}

// withoutLower leaves out the settings that are below earlier ones, so that a second fix holds under any file name.
func withoutLower(settings, earlier map[string]setting) map[string]setting {
	kept := maps.Clone(settings)
	maps.DeleteFunc(kept, func(key string, own setting) bool {
		l, _ := limitByKey(key)
		other, isSet := earlier[key]
		return isSet && l.exceeds(other.value, own.value)
	})
	return kept
}

// ProfileFor returns a profile as a caller's containers get it, with the exceptions that apply to them.
// It does not ask whether the caller may choose the profile. The error is a [Refusal].
func (c *Config) ProfileFor(caller Caller, name string) (*Profile, error) {
	shared, err := c.Usable(name)
	if err != nil {
		return nil, err
	}
	profile := new(*shared)
	origin := c.draft.originOf(caller)
	exceptions := c.draft.exceptionsFor(profile.Name, caller.Selectors()...)
	if len(exceptions) == 0 {
		origin.File = c.draft.fileOf(profile.Name)
	}
	isForOthers := func(e *exception) bool { return !slices.Contains(caller.Selectors(), e.selector) }
	exceptions = append(exceptions, slices.DeleteFunc(c.draft.inheritedBy(profile.Name), isForOthers)...)
	if i := slices.IndexFunc(exceptions, func(e *exception) bool { return e.mistake != "" }); i >= 0 {
		return nil, refuseForMistake(theProfile(name), exceptions[i].mistake)
	}
	if len(exceptions) > 0 {
		if profile, err = c.draft.buildWith(profile.Name, exceptions); err != nil {
			return nil, refuseForMistake(theProfile(name), err.Error())
		}
	}
	for _, e := range c.draft.exceptionsFor(profile.Name, caller.Narrowest()) {
		origin.DropIn = e.key.File() // an exception at the end of the last such file outranks the others
	}
	if caller.Kind == SandboxCaller {
		origin.File = cmp.Or(c.draft.sandboxFile, c.draft.file)
	}
	profile.Origin = origin
	profile.offers = c.draft.offers
	return profile, nil
}

func (d *draft) originOf(caller Caller) Origin {
	return Origin{Caller: caller, DropIn: path.Join(path.Dir(d.file), exceptionsFile)}
}

// fileOf returns the file that has a profile's table, or else the config file.
func (d *draft) fileOf(profile string) string {
	return cmp.Or(valueOf(d.defined["profiles."+profile]).File(), d.file)
}

// isSelectableBy reports whether an exception of the caller's own lets it choose a profile.
func (d *draft) isSelectableBy(caller Caller, profile string) bool {
	own := d.exceptionsFor(profile, caller.Selectors()[1:]...)
	return slices.ContainsFunc(own, func(e *exception) bool { return e.isSelectable })
}
