package server

import (
	"context"
	"fmt"
	"hardened/internal/plaintext"
	"hardened/sandbox/internal/front"
	"hardened/sandbox/internal/frontapi"
	"os"
	"time"
)

// canBeFront means that this program calls [Init].
var canBeFront bool

// Init lets [Server.Serve] parse requests in a second process, which is this program again and is not root.
// In that process it never returns. Call it from an init function. Without it, Serve does all in its own process.
func Init() {
	canBeFront = true
	if len(os.Args) != 2 || os.Args[1] != front.Command {
		return
	}
	var s settings
	process, err := front.Enter(&s)
	if err == nil {
		err = s.serve(process.Life(), process.Listeners, process.Root)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "hardened:", plaintext.Line(err.Error()))
		os.Exit(1)
	}
	os.Exit(0)
}

func (s *Server) serveThroughFront(ctx context.Context, root frontapi.Root) error {
	job := front.Job{Settings: s.settings, Root: root, StopTimeout: stopTimeout + time.Second}
	for _, listener := range s.listeners {
		file, err := listener.(interface{ File() (*os.File, error) }).File()
		if err != nil {
			return err
		}
		defer file.Close()
		job.Listeners = append(job.Listeners, file)
	}
	return job.Keep(ctx)
}
