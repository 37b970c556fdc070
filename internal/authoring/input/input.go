// Package input reads the files that a policy's author hands in.
package input

import (
	"bytes"
	"fmt"
	"hardened/internal/plaintext"
	"io"
	"os"
	"unicode/utf8"
)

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
	content = plaintext.Decode(content)
	if !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
		return nil, fmt.Errorf("%s: not text in UTF-8; save it as that", name)
	}
	return content, nil
}
