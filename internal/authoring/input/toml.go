package input

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// maxKeys keeps decoding quick: the check for duplicates is quadratic.
const maxKeys = 10_000

// Mistakes to which the caller can add what is right.
var (
	ErrUnknownKey = errors.New("unknown key")
	ErrWrongType  = errors.New("the value is of the wrong type")
)

// DecodeTOML decodes a document in which every key must be known. Its errors name the line.
func DecodeTOML(name string, content []byte, into any) error {
	var parser unstable.Parser
	parser.Reset(content)
	for keys := 0; parser.NextExpression(); {
		keys += countKeys(parser.Expression())
		if keys > maxKeys {
			return fmt.Errorf("%s: more than %d keys", name, maxKeys)
		}
	}
	err := toml.NewDecoder(bytes.NewReader(content)).DisallowUnknownFields().Decode(into)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("%s:%d: %w %q", name, line, ErrUnknownKey, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := located.Position()
		problem := strings.TrimPrefix(err.Error(), "toml: ")
		if strings.HasPrefix(problem, "cannot decode") || strings.HasPrefix(problem, "cannot store") {
			return fmt.Errorf("%s:%d: %w", name, line, ErrWrongType) // the decoder's own words name Go's types
		}
		lines := bytes.Split(content, []byte("\n"))
		text := bytes.Trim(lines[min(max(line, 1), len(lines))-1], " \t\r")
		return fmt.Errorf("%s:%d: %s, in %+.80q", name, line, problem, text)
	}
	var tree any
	if err == nil && toml.Unmarshal(content, &tree) == nil {
		err = checkRepeats(tree)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func countKeys(node *unstable.Node) (keys int) {
	if node.Kind == unstable.Key {
		return 1
	}
	for children := node.Children(); children.Next(); {
		keys += countKeys(children.Node())
	}
	return keys
}

// checkRepeats finds keys that differ only in their letter case, of which the decoder would keep one.
func checkRepeats(value any) error {
	items, _ := value.([]any)
	table, _ := value.(map[string]any)
	written := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		if other, isRepeat := written[strings.ToLower(key)]; isRepeat {
			return fmt.Errorf("%.64q and %.64q are the same key", other, key)
		}
		written[strings.ToLower(key)] = key
		items = append(items, table[key])
	}
	for _, item := range items {
		if err := checkRepeats(item); err != nil {
			return err
		}
	}
	return nil
}
