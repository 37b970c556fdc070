package broker

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestOnlyZerosMayFollowAGzipStream(t *testing.T) {
	const key = "sk-0123456789abcdefghij"
	member := func(text string) string {
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		_, _ = writer.Write([]byte(text))
		_ = writer.Close()
		return packed.String()
	}
	zeros := func(count int) string { return strings.Repeat("\x00", count) }
	file := member("hello")
	for name, c := range map[string]struct {
		allowed, refused string
		err              error
	}{
		"no padding":             {allowed: file},
		"one zero":               {allowed: file + zeros(1)},
		"more than is ever held": {allowed: file + zeros(2*maxUnsearched)},
		"several members":        {allowed: file + member("") + file + zeros(512)},
		"text":                   {file, "more than a header", errUndecodable},
		"text after zeros":       {file + zeros(5000), "x", errUndecodable},
		"a member after zeros":   {file + zeros(4), member(key), errUndecodable},
		"a key in a next member": {file + member(key)[:10], member(key)[10:] + zeros(4), errHasSecret},
	} {
		body := c.allowed + c.refused
		for _, from := range []io.Reader{strings.NewReader(body), iotest.OneByteReader(strings.NewReader(body))} {
			got, err := io.ReadAll(NewMask(key).newSearcher(from, codings["gzip"]))
			if !errors.Is(err, c.err) || !strings.HasPrefix(c.allowed, string(got)) ||
				err == nil && string(got) != body {
				t.Errorf("%s: got %d of %d bytes, and %v", name, len(got), len(body), err)
			}
		}
	}
}
