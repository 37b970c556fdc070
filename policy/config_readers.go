package policy

import (
	"errors"
	"fmt"
	"hardened/policy/internal/tomltree"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// A reader gives a key's value, and a parser that of one string.
type (
	reader[T any] = func(*tomltree.Key) (T, error)
	parser[T any] = func(string) (T, error)
)

var (
	boolean = (*tomltree.Key).Switch
	anyText = (*tomltree.Key).Text
)

// assign returns a reader that gives a profile's field the key's value.
func assign[T any](l *layer, read reader[T], field func(*Profile) *T) func(*tomltree.Key) error {
	return func(key *tomltree.Key) error {
		value, err := read(key)
		if !l.adds || reflect.TypeFor[T]().Kind() != reflect.Slice {
			l.edits = append(l.edits, func(p *Profile) { *field(p) = value })
			return err
		}
		more := reflect.ValueOf(value)
		l.edits = append(l.edits, func(p *Profile) { extend(reflect.ValueOf(field(p)).Elem(), more) })
		l.checks = append(l.checks, func(p *Profile) error {
			if reflect.ValueOf(*field(p)).Len() > longestList {
				return key.Errorf("with its exceptions, the list has more than %d entries", longestList)
			}
			return nil
		})
		return err
	}
}

// checked adds to a reader a check of the whole profile, whose failure is reported at the key.
func (l *layer) checked(check func(*Profile) error, read func(*tomltree.Key) error) func(*tomltree.Key) error {
	return func(key *tomltree.Key) error {
		l.check(key, check)
		return read(key)
	}
}

func (l *layer) check(key *tomltree.Key, check func(*Profile) error) {
	l.checks = append(l.checks, func(p *Profile) error {
		if err := check(p); err != nil {
			return key.Errorf("%v", err)
		}
		return nil
	})
}

// longestList is the most that any list of a profile holds: a destination with no port is two entries.
const longestList = 2 * MaxDestinations

// extend appends the items that a list lacks, until it is too long.
func extend(list, more reflect.Value) {
	if list.IsNil() && !more.IsNil() { // for some keys, an empty list differs from none
		list.Set(reflect.MakeSlice(list.Type(), 0, 0))
	}
	has := containment(list)
	list.SetCap(list.Len()) // other profiles may share what lies beyond
	for i := 0; i < more.Len() && list.Len() <= longestList; i++ {
		if item := more.Index(i); !has(item.Interface()) {
			list.Set(reflect.Append(list, item))
		}
	}
}

// containment returns a test of whether a list has an item, for a caller that then appends it if not.
// It uses a set where it can, since a thousand exceptions may each add a whole group.
func containment(list reflect.Value) func(item any) bool {
	if !list.Type().Elem().Comparable() {
		return func(item any) bool {
			for _, old := range list.Seq2() {
				if reflect.DeepEqual(old.Interface(), item) {
					return true
				}
			}
			return false
		}
	}
	seen := map[any]bool{}
	for _, old := range list.Seq2() {
		seen[old.Interface()] = true
	}
	return func(item any) bool {
		had := seen[item]
		seen[item] = true
		return had
	}
}

// into returns a reader that stores the key's value.
func into[T any](place *T, read reader[T]) func(*tomltree.Key) error {
	return func(key *tomltree.Key) (err error) {
		*place, err = read(key)
		return err
	}
}

func text[T any](parse parser[T]) reader[T] {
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

func list[T any](parse parser[T]) reader[[]T] {
	return func(key *tomltree.Key) ([]T, error) { return tomltree.List(key, parse) }
}

// atMost reads a list that is not nil even if it is empty.
func atMost[T any](most int, parse parser[T]) reader[[]T] {
	return func(key *tomltree.Key) ([]T, error) {
		items, err := tomltree.List(key, parse)
		if len(items) > most {
			return nil, key.Errorf("more than %d entries", most)
		}
		return items, err
	}
}

// between reads a whole number.
func between(least, most int64) reader[int] {
	return func(key *tomltree.Key) (int, error) {
		number, isWhole := key.Value.(int64)
		if !isWhole || number < least || number > most {
			return 0, key.Errorf("must be a whole number from %d to %d, without quotes", least, most)
		}
		return int(number), nil
	}
}

// each reads a table whose keys are names that the operator chooses.
func each(read func(*tomltree.Key) error) func(*tomltree.Key) error {
	return func(key *tomltree.Key) error { return key.Each(read) }
}

func verbatim(word string) (string, error) { return word, nil }

// choice parses one of a few words, in any case.
func choice[Word ~string](kind string, valid ...Word) parser[Word] {
	return func(text string) (Word, error) {
		word, err := oneOf(strings.ToLower(text), kind, asStrings(valid))
		return Word(word), err
	}
}

func oneOf(word, kind string, valid []string) (string, error) {
	const fewEnoughToList = 8
	if slices.Contains(valid, word) {
		return word, nil
	}
	problem := fmt.Sprintf("unknown %s %.64q", kind, word)
	if len(valid) > fewEnoughToList || tomltree.Suggest(word, valid) != "" {
		problem += fmt.Sprintf("; the nearest is %q", tomltree.Nearest(word, valid))
	}
	if len(valid) <= fewEnoughToList {
		problem += " (valid: " + strings.Join(valid, ", ") + ")"
	}
	return "", errors.New(problem)
}
