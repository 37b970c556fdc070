// Package tomltree reads TOML into a tree whose every key knows its line,
// so that a mistake can be reported where it was made.
package tomltree

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// maxKeys keeps parsing quick: the decoder's check for duplicates is quadratic.
const maxKeys = 10_000

// Key is a key with its value. Names are folded to lower case.
type Key struct {
	Name  string
	Path  string // dotted, from the root
	Line  int
	Value any

	file     string
	header   string          // the path as TOML spells it
	children map[string]*Key // by name as written
	items    []*Key          // of a list of [[tables]]
}

// Error is a mistake at a line of a file.
type Error struct {
	File    string
	Line    int
	Problem string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Problem) }

// Parse returns the root table of a document.
func Parse(file string, document []byte) (*Key, error) {
	root := &Key{file: file, Line: 1}
	if err := root.locate(document); err != nil {
		return nil, err
	}
	table := map[string]any{}
	if err := toml.Unmarshal(document, &table); err != nil {
		problem := &Error{File: file, Line: 1, Problem: strings.TrimPrefix(err.Error(), "toml: ")}
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			problem.Line, _ = located.Position()
			if bytes.Count(document, []byte("\n"))+1 >= problem.Line {
				text := bytes.Trim(bytes.Split(document, []byte("\n"))[problem.Line-1], " \t\r")
				problem.Problem = fmt.Sprintf("%s, in %.80q", cmp.Or(lookalike(string(text)), problem.Problem), text)
			}
		}
		return nil, problem
	}
	root.Value = table
	return root, nil
}

// lookalike names a character that comes with text pasted from a web page,
// and that the eye cannot tell from the right one.
func lookalike(line string) string {
	code, _, _ := strings.Cut(line, "#")
	for _, r := range code {
		switch {
		case r == '\u00a0':
			return "a no-break space (U+00A0) must be a plain space"
		case r > unicode.MaxASCII && unicode.In(r, unicode.Z, unicode.Cf):
			return fmt.Sprintf("an invisible character (%U) must be removed", r)
		case unicode.In(r, unicode.Pi, unicode.Pf):
			return fmt.Sprintf(`a curly quote (%c) must be a straight one (")`, r)
		}
	}
	return ""
}

// locate notes the line on which each key first appears. Syntax errors are left to the decoder.
func (k *Key) locate(document []byte) error {
	var (
		parser             unstable.Parser
		keys, line, offset = 0, 1, 0
		visit              func(table *Key, node *unstable.Node) *Key
	)
	visit = func(table *Key, node *unstable.Node) *Key {
		for parts := node.Key(); parts.Next(); keys++ {
			start := max(int(parts.Node().Raw.Offset), offset)
			line += bytes.Count(document[offset:start], []byte("\n"))
			offset = start
			if keys < maxKeys {
				table = table.child(string(parts.Node().Data), line)
			}
		}
		if node.Kind == unstable.KeyValue && node.Value().Kind == unstable.InlineTable {
			for entries := node.Value().Children(); entries.Next(); {
				visit(table, entries.Node())
			}
		}
		return table
	}
	parser.Reset(document)
	for table := k; parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			visit(table, node)
		} else {
			table = visit(k, node)
			if node.Kind == unstable.ArrayTable {
				table.items = append(table.items, &Key{Line: line, file: k.file})
				table = table.items[len(table.items)-1]
			}
		}
		if keys > maxKeys {
			return &Error{k.file, line, fmt.Sprintf("more than %d keys", maxKeys)}
		}
	}
	return nil
}

func (k *Key) child(written string, line int) *Key {
	if k.children[written] == nil {
		if k.children == nil {
			k.children = map[string]*Key{}
		}
		k.children[written] = &Key{Name: strings.ToLower(written), Line: line, file: k.file}
	}
	return k.children[written]
}

// File names the file in which the key is written.
func (k Key) File() string { return k.file }

// Place says where the key is written, as FILE:LINE.
func (k *Key) Place() string { return fmt.Sprintf("%s:%d", k.file, k.Line) }

// Errorf reports a problem with the key's value.
func (k *Key) Errorf(format string, args ...any) error {
	return &Error{k.file, k.Line, k.Path + ": " + fmt.Sprintf(format, args...)}
}

// Each calls read for the keys of a table, in the order of the file.
func (k *Key) Each(read func(*Key) error) error {
	table, ok := k.Value.(map[string]any)
	if !ok {
		return k.Errorf("must be a table, such as [%s]", k.header)
	}
	var keys []*Key
	for written, value := range table {
		key := k.child(written, k.Line)
		if key.Value == nil { // a second walk only reads
			key.Path = strings.TrimPrefix(k.Path+"."+key.Name, ".")
			key.header = strings.TrimPrefix(k.header+"."+FormatName(key.Name), ".")
			key.Value = value
		}
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b *Key) int { return cmp.Or(a.Line-b.Line, strings.Compare(a.Name, b.Name)) })
	firstAt := map[string]int{}
	for _, key := range keys {
		if line, seen := firstAt[key.Name]; seen {
			return key.Errorf("already given on line %d", line)
		}
		firstAt[key.Name] = key.Line
		if err := read(key); err != nil {
			return err
		}
	}
	return nil
}

// Readers says how to read each key that a table may have.
type Readers map[string]func(*Key) error

// Names lists the keys in order.
func (r Readers) Names() []string { return slices.Sorted(maps.Keys(r)) }

// UnknownKeyError is for a key that its table may not have.
type UnknownKeyError struct {
	Key   *Key
	Valid []string
}

func (e *UnknownKeyError) Error() string { return e.Key.Errorf("unknown key").Error() }

// Read reads a table's keys. Any other key is an [UnknownKeyError].
func (k *Key) Read(readers Readers) error { return k.Each(readers.Read) }

// Read passes one key to its reader.
func (r Readers) Read(key *Key) error {
	if read, ok := r[key.Name]; ok {
		return read(key)
	}
	return &UnknownKeyError{key, r.Names()}
}

// Text returns a string value.
func (k *Key) Text() (string, error) {
	text, ok := k.Value.(string)
	if !ok {
		return "", k.Errorf("must be a string in quotes")
	}
	return strings.TrimSpace(text), nil
}

// Switch returns a boolean value.
func (k *Key) Switch() (bool, error) {
	isOn, ok := k.Value.(bool)
	if !ok {
		return false, k.Errorf("must be true or false, without quotes")
	}
	return isOn, nil
}

// Tables returns a list of at most so many tables, each passed through read.
func Tables[T any](k *Key, most int, read func(*Key) (T, error)) ([]T, error) {
	items, ok := k.Value.([]any)
	if !ok {
		return nil, k.Errorf("must be a list of tables, each under [[%s]]", k.header)
	}
	if len(items) > most {
		return nil, k.Errorf("more than %d entries", most)
	}
	list := make([]T, len(items))
	for i, item := range items {
		table := &Key{Line: k.Line, file: k.file}
		if i < len(k.items) {
			table = k.items[i]
		}
		table.Path, table.header = k.Path, k.header
		table.Value = item
		var err error
		if list[i], err = read(table); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// List returns a list of strings, each passed through parse.
func List[T any](k *Key, parse func(string) (T, error)) ([]T, error) {
	items, ok := k.Value.([]any)
	if !ok {
		return nil, k.Errorf(`must be a list, such as ["a", "b"]`)
	}
	list := make([]T, len(items))
	for i, item := range items {
		text, ok := item.(string)
		if !ok {
			return nil, k.Errorf("item %d must be a string in quotes", i+1)
		}
		var err error
		if list[i], err = parse(strings.TrimSpace(text)); err != nil {
			return nil, k.Errorf("%v", err)
		}
	}
	return list, nil
}
