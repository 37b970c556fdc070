package frontapi

import (
	"context"
	"errors"
	"hardened/sandbox"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/errkind"
	"os"
	"strings"
	"testing"
	"time"
)

func TestRootServesABoundedNumberOfCallsAndSpoolFiles(t *testing.T) {
	// The real call would make its file in the node's folder.
	original := table[spoolFile.name]
	defer func() { table[spoolFile.name] = original }()
	define(spoolFile.name, func(x *exchange, _ none) (none, error) { return none{}, x.lend(os.Open(os.DevNull)) })
	root := Root{Quota: access.Quota{Requests: 1, Streams: 1}}
	root.Backend = runner{run: func(context.Context, sandbox.RunRequest, sandbox.Progress) (sandbox.Result, error) {
		return sandbox.Result{}, nil
	}}
	c := serve(t, root)
	run := func(size int) error {
		request := sandbox.RunRequest{Source: strings.Repeat("a", size)}
		_, err := c.Root().Backend.Run(t.Context(), request, sandbox.Progress{})
		return err
	}
	var closeLast func() error
	for i := range 4*(4+4) + 1024 {
		file, err := c.SpoolFile()
		if err != nil {
			t.Fatal(i, err)
		}
		closeLast = file.Close
		t.Cleanup(func() { _ = file.Close() })
	}
	_, err := c.SpoolFile()
	for _, err := range []error{err, run(1), run(4 << 20)} {
		if !errors.Is(err, errkind.Busy) {
			t.Errorf("past the bound: %v", err)
		}
	}
	_ = closeLast()
	for began := time.Now(); run(1) != nil; time.Sleep(time.Millisecond) {
		if time.Since(began) > 10*time.Second {
			t.Fatal("a closed file has not made room")
		}
	}
}
