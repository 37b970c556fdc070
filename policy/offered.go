package policy

import (
	"errors"
	"fmt"
	"hardened/policy/internal/tomltree"
	"path"
	"slices"
	"strings"
)

// The fields that a credential's file may have. The engine vouches for the first two, and an annotation gives the last.
const (
	namespaceField = "{namespace}"
	containerField = "{container}"
	keyField       = "{key}"
)

var offerFields = []string{namespaceField, containerField, keyField}

// offer is the path of a credential's file, cut before and after each slash and dot. A field is a whole part, and its
// value has neither of those two. So a path fits an offer in one way only, and no value leads out of its folder.
type offer []string

func offerOf(file string) (parts offer) {
	for {
		at := strings.IndexAny(file, "/.")
		if at < 0 {
			return append(parts, file)
		}
		parts = append(parts, file[:at], file[at:at+1])
		file = file[at+1:]
	}
}

func isField(part string) bool { return slices.Contains(offerFields, part) }

// hasBrace also finds a field with a mistake in it.
func hasBrace(part string) bool { return strings.ContainsAny(part, "{}") }

func (o offer) String() string { return strings.Join(o, "") }

func (o offer) has(field string) bool { return slices.Contains(o, field) }

func (o offer) hasFields() bool { return slices.ContainsFunc(o, isField) }

// top is the folder that holds every file that is offered. With no field, it is the one file.
func (o offer) top() string {
	if at := slices.IndexFunc(o, hasBrace); at >= 0 {
		return path.Dir(o[:at+1].String())
	}
	return o.String()
}

func (o offer) check() error {
	for _, part := range o {
		if !hasBrace(part) || isField(part) {
			continue
		}
		if slices.ContainsFunc(offerFields, func(field string) bool { return strings.Contains(part, field) }) {
			return fmt.Errorf("in %.64q, put a / or a . on each side of the field, "+
				"or one tenant's name could pass for another's", part)
		}
		_, err := oneOf(part, "field", offerFields)
		return err
	}
	if o.top() == "/" {
		return errors.New("keep the keys in a folder of their own, since no container can mount it")
	}
	return nil
}

// clashesWith reports whether one path can fit both offers, for two different tenants.
func (o offer) clashesWith(other offer) bool {
	if len(o) != len(other) || slices.Equal(o, other) {
		return false
	}
	for i, part := range o {
		canBeSame := part == other[i] || isField(part) || isField(other[i])
		hasOneOwner := part == other[i] && (part == namespaceField || part == containerField)
		if !canBeSame || hasOneOwner {
			return false
		}
	}
	return true
}

// reserves reports whether the offer spells out a part of a file for which another offer let a container choose.
func (o offer) reserves(file string, chosenFrom offer) bool {
	parts := offerOf(file)
	if !slices.EqualFunc(o, parts, func(own, part string) bool { return own == part || isField(own) }) {
		return false
	}
	for i, part := range chosenFrom {
		if part == keyField && !isField(o[i]) {
			return true
		}
	}
	return false
}

// readKeyFile reads a credential's file. Clashes are sought once all files are read, so that one stops both sides.
func (d *draft) readKeyFile(l *layer, key *tomltree.Key) (string, error) {
	file, err := text(parseKeyFile)(key)
	o := offerOf(file)
	if err != nil || !o.hasFields() {
		return file, err
	}
	if !slices.ContainsFunc(d.offers, func(known offer) bool { return slices.Equal(known, o) }) {
		d.offers = append(d.offers, o)
	}
	l.check(key, func(*Profile) error {
		if other, clashes := first(d.offers, o.clashesWith); clashes {
			return fmt.Errorf("one tenant's file here could be another's in %q; give each a folder of its own", other)
		}
		return nil
	})
	return file, nil
}

func parseKeyFile(text string) (string, error) {
	file, err := parseHostPath(text)
	if err != nil {
		return "", err
	}
	return file, offerOf(file).check()
}
