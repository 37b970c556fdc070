// Package input reads the files that a policy's author hands in.
package input

import (
	"bytes"
	"errors"
	"fmt"
	"hardened/internal/plaintext"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// maxKeys keeps decoding quick: the check for duplicates is quadratic.
const maxKeys = 10_000

// Read returns a text file of at most so many bytes, in UTF-8. The name "-" is the standard input.
func Read(name string, most int) ([]byte, error) {
	file := os.Stdin
	if name != "-" {
		var err error
		if file, err = os.Open(name); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	content, err := io.ReadAll(io.LimitReader(file, int64(most)+1))
	if err != nil {
		return nil, err
	}
	if len(content) > most {
		return nil, fmt.Errorf("%s: larger than %d bytes", name, most)
	}
	if content = plaintext.Decode(content); !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
		return nil, fmt.Errorf("%s: not text in UTF-8; save it as that", name)
	}
	return content, nil
}

// DecodeTOML decodes a document in which every key must be known. Its errors name the line.
func DecodeTOML(name string, content []byte, into any) error {
	var parser unstable.Parser
	parser.Reset(content)
	for keys := 0; parser.NextExpression(); {
		if keys += countKeys(parser.Expression()); keys > maxKeys {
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
		return fmt.Errorf("%s:%d: %s", name, line, problem)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// Mistakes to which the caller can add what is right.
var (
	ErrUnknownKey = errors.New("unknown key")
	ErrWrongType  = errors.New("the value is of the wrong type")
)

func countKeys(node *unstable.Node) (keys int) {
	if node.Kind == unstable.Key {
		return 1
	}
	for children := node.Children(); children.Next(); {
		keys += countKeys(children.Node())
	}
	return keys
}
