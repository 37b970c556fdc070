package sandboxcp

import (
	"hardened/sandbox/client"
	"io"
	"testing"
)

func TestNoListingLeadsOutOfAnArchive(t *testing.T) {
	for name, listed := range map[string][]client.File{
		"plain":                 {link("/out/a", ".."), folder("/out/b")},
		"a folder after a link": {link("/out/a", ".."), folder("/out/a")},
		"a file below a link":   {link("/out/a", ".."), regular("/out/a/own")},
		"a path with dots":      {regular("/out/../own")},
		"a file that is short":  {{Path: "/out/a", Kind: client.Regular, Size: 4}},
	} {
		err := copierOf(t, folder("/out"), listed...).Pack(t.Context(), "out", io.Discard)
		if (err == nil) != (name == "plain") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
