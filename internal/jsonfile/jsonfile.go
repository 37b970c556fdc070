// Package jsonfile writes JSON documents, and reads those of bounded size. It says where one is wrong.
package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/internal/plaintext"
	"io"
	"os"
)

// MaxSize is the size of the largest document, in bytes.
const MaxSize = 4 << 20

// maxValues bounds the memory for a document: two bytes of a list can stand for a whole struct.
const maxValues = 250_000

// Read decodes a file.
func Read(path string, into any) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return Decode(path, file, into)
}

// Write makes a file that only its owner can read. It is for one that nobody reads meanwhile.
func Write(path string, value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}

// Decode decodes all that a reader gives. The name is for error messages.
func Decode(name string, reader io.Reader, into any) error {
	content, err := io.ReadAll(io.LimitReader(reader, MaxSize+1))
	if err != nil {
		return err
	}
	if len(content) > MaxSize {
		return fmt.Errorf("%s: larger than %d bytes", name, MaxSize)
	}
	content = plaintext.Decode(content)
	if CountValues(content) > maxValues {
		return fmt.Errorf("%s: more than %d values", name, maxValues)
	}
	err = json.Unmarshal(content, into)
	if err == nil {
		return nil
	}
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = mismatch.Offset
	}
	return fmt.Errorf("%s:%d: %w", name, 1+bytes.Count(content[:min(offset, int64(len(content)))], []byte("\n")), err)
}

// CountValues counts the places in a document where a nested value may begin, without decoding it.
func CountValues(document []byte) int {
	count := 0
	isQuoted := false
	for i := 0; i < len(document); i++ {
		switch c := document[i]; {
		case c == '\\':
			i++
		case c == '"':
			isQuoted = !isQuoted
		case !isQuoted && (c == ',' || c == '[' || c == '{'):
			count++
		}
	}
	return count
}
