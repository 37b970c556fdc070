package policy

import "hardened/policy/internal/tomltree"

// assign returns a reader that gives a profile's field the key's value.
func assign[T any](l *layer, read func(*tomltree.Key) (T, error), field func(*Profile) *T) func(*tomltree.Key) error {
	return func(key *tomltree.Key) error {
		value, err := read(key)
		l.edits = append(l.edits, func(p *Profile) { *field(p) = value })
		return err
	}
}

// into returns a reader that stores the key's value.
func into[T any](place *T, read func(*tomltree.Key) (T, error)) func(*tomltree.Key) error {
	return func(key *tomltree.Key) (err error) {
		*place, err = read(key)
		return err
	}
}

func text[T any](parse func(string) (T, error)) func(*tomltree.Key) (T, error) {
	return func(key *tomltree.Key) (value T, err error) {
		written, err := key.Text()
		if err != nil {
			return value, err
		}
		if value, err = parse(written); err != nil {
			return value, key.Errorf("%v", err)
		}
		return value, nil
	}
}

func list[T any](parse func(string) (T, error)) func(*tomltree.Key) ([]T, error) {
	return func(key *tomltree.Key) ([]T, error) { return tomltree.List(key, parse) }
}
