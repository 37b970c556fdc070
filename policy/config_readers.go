package policy

import (
	"fmt"
	"hardened/policy/internal/tomltree"
	"reflect"
	"strconv"
)

// assign returns a reader that gives a profile's field the key's value.
func assign[T any](l *layer, read func(*tomltree.Key) (T, error), field func(*Profile) *T) func(*tomltree.Key) error {
	return func(key *tomltree.Key) error {
		value, err := read(key)
		if !l.adds || reflect.TypeFor[T]().Kind() != reflect.Slice {
			l.edits = append(l.edits, func(p *Profile) { *field(p) = value })
			return err
		}
		l.edits = append(l.edits, func(p *Profile) { extend(reflect.ValueOf(field(p)).Elem(), reflect.ValueOf(value)) })
		l.checks = append(l.checks, func(p *Profile) error {
			if reflect.ValueOf(*field(p)).Len() > longestList {
				return key.Errorf("with its exceptions, the list has more than %d entries", longestList)
			}
			return nil
		})
		return err
	}
}

// longestList is the most that any list of a profile holds: a destination with no port is two entries.
const longestList = 2 * MaxDestinations

// extend appends the items that a list lacks, until it is too long.
func extend(list, more reflect.Value) {
	if list.IsNil() && !more.IsNil() { // for some keys, an empty list differs from none
		list.Set(reflect.MakeSlice(list.Type(), 0, 0))
	}
	for i := 0; i < more.Len() && list.Len() <= longestList; i++ {
		item, isNew := more.Index(i), true
		for _, old := range list.Seq2() {
			isNew = isNew && !reflect.DeepEqual(old.Interface(), item.Interface())
		}
		if isNew {
			list.Set(reflect.Append(list.Slice3(0, list.Len(), list.Len()), item))
		}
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

// quantityText gives a value that may be written as a number or in quotes.
func quantityText(key *tomltree.Key) string {
	if number, ok := key.Value.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(key.Value)
}

func list[T any](parse func(string) (T, error)) func(*tomltree.Key) ([]T, error) {
	return func(key *tomltree.Key) ([]T, error) { return tomltree.List(key, parse) }
}

// atMost reads a list that is not nil even if it is empty.
func atMost[T any](most int, parse func(string) (T, error)) func(*tomltree.Key) ([]T, error) {
	return func(key *tomltree.Key) ([]T, error) {
		items, err := tomltree.List(key, parse)
		if len(items) > most {
			return nil, key.Errorf("more than %d entries", most)
		}
		return items, err
	}
}

func upTo(most int64) func(*tomltree.Key) (int, error) {
	return func(key *tomltree.Key) (int, error) {
		number, isWhole := key.Value.(int64)
		if !isWhole || number < 1 || number > most {
			return 0, key.Errorf("must be a whole number from 1 to %d, without quotes", most)
		}
		return int(number), nil
	}
}
