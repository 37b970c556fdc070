package main

import (
	"errors"
	"fmt"
	"hardened/internal/heap"
	"hardened/internal/ops/cmdline"
	"hardened/sandbox"
	"hardened/sandbox/client"
	"hardened/sandbox/server"
	"os"

	"github.com/docker/go-units"
	"github.com/urfave/cli/v2"
)

// leastMemoryEach leaves room to create a sandbox, for which 64 MiB must be free.
const leastMemoryEach = 128 << 20

func serveCommand() *cli.Command {
	return &cli.Command{
		Name: "serve", Usage: "serve the API, the MCP tools and the dashboard, from a warm pool",
		Description: "Addresses, token files, token folders and hosts may be given several times.",
		Flags: []cli.Flag{
			&cli.StringSliceFlag{
				Name: "listen", Usage: "listen on `ADDRESS`: unix:PATH, :PORT for loopback, or HOST:PORT",
				DefaultText: client.DefaultAddress,
			},
			listFlag("submitter-token-file", "admit the token in `FILE`, whose holder sees its own runs and sandboxes"),
			listFlag("operator-token-file", "admit the token in `FILE`, whose holder sees everyone's, and the node"),
			listFlag("submitter-token-dir", "admit each file in `DIR` as a submitter's token, as files come and go"),
			listFlag("operator-token-dir", "admit each file in `DIR` as an operator's token, as files come and go"),
			textFlag("tls-cert", "serve TCP addresses over TLS, with the certificates in the PEM `FILE`", ""),
			textFlag("tls-key", "take the certificate's key from the PEM `FILE`", ""),
			listFlag("host", "answer to `NAME`, besides localhost and IP addresses"),
			countFlag("requests-each", "let each submitter have `N` requests under way", server.DefaultRequestsEach),
			countFlag("streams-each", "let each caller have `N` streams open", server.DefaultStreamsEach),
			countFlag("sandboxes-each", "let each submitter hold `N` sandboxes", server.DefaultSandboxesEach),
			textFlag("memory-each", "let each submitter's lasting sandboxes use `SIZE` of memory together", "no bound"),
			&cli.BoolFlag{Name: "e2b", Usage: "serve E2B's API too, and offer the profile workspace"},
			textFlag("ports-domain", "serve a lasting sandbox's port as PORT-ID.`DOMAIN`", "localhost"),
			imageFlag(),
		},
		Action: serve,
	}
}

func listFlag(name, usage string) cli.Flag { return &cli.StringSliceFlag{Name: name, Usage: usage} }

func countFlag(name, usage string, value int) cli.Flag {
	return &cli.IntFlag{Name: name, Usage: usage, Value: value, Action: func(_ *cli.Context, count int) error {
		if count < 1 {
			return fmt.Errorf("--%s must be at least 1", name)
		}
		return nil
	}}
}

func serve(c *cli.Context) error {
	if c.Args().Present() {
		return cmdline.UsageError(c, fmt.Errorf("serve takes no argument, but got %q", c.Args().First()), false)
	}
	if os.Geteuid() != 0 {
		return errors.New("the service needs root; run it with sudo")
	}
	var memoryEach int64
	if text := c.String("memory-each"); text != "" {
		var err error
		if memoryEach, err = units.RAMInBytes(text); err != nil || memoryEach < leastMemoryEach {
			const format = "--memory-each takes a size of at least %s with its unit, such as 8GiB, and not %.64q"
			return fmt.Errorf(format, size(leastMemoryEach), text)
		}
	}
	front, err := server.Listen(server.Options{
		Addresses: c.StringSlice("listen"), Hosts: c.StringSlice("host"),
		SubmitterTokenFiles: c.StringSlice("submitter-token-file"),
		OperatorTokenFiles:  c.StringSlice("operator-token-file"),
		SubmitterTokenDirs:  c.StringSlice("submitter-token-dir"),
		OperatorTokenDirs:   c.StringSlice("operator-token-dir"),
		TLSCertFile:         c.String("tls-cert"), TLSKeyFile: c.String("tls-key"),
		StreamsEach:  c.Int("streams-each"),
		RequestsEach: c.Int("requests-each"), SandboxesEach: c.Int("sandboxes-each"),
		MemoryEach: memoryEach, E2B: c.Bool("e2b"), PortsDomain: c.String("ports-domain"),
	})
	if err != nil {
		return err
	}
	defer front.Close()
	heap.Bound()
	options := optionsOf(c)
	options.Warm = true
	service, err := sandbox.New(c.Context, options)
	if err != nil {
		return err
	}
	for _, address := range front.Addresses() {
		fmt.Println("Listening on", address)
	}
	return errors.Join(front.Serve(c.Context, service), service.Close())
}
