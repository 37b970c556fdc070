package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"hardened/internal/ops/cmdline"
	"hardened/internal/plaintext"
	"hardened/policy"
	"hardened/sandbox"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/docker/go-units"
	"github.com/urfave/cli/v2"
)

// Exit codes, as docker run and a shell have them.
const (
	notRun    = 125
	signalled = 128
)

func runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", Usage: "compile and run a file, or run a command",
		ArgsUsage: "FILE [-- ARGUMENTS] | -- COMMAND [ARGUMENTS]",
		Description: "The exit code is the program's, 1 for a wrong answer or a compile error, " +
			"and 125 if nothing could be run.",
		Flags: []cli.Flag{
			textFlag("profile", "run under the profile `NAME`", "the language's, or judge"),
			textFlag("language", "take the file to be in `LANGUAGE`", "by its extension"),
			imageFlag(),
			textFlag("memory", "tighten the memory limit to `SIZE`, such as 64MiB", ""),
			textFlag("cpu-time", "tighten the budget of CPU time to `TIME`, such as 500ms", ""),
			textFlag("wall-time", "tighten the budget of time to `TIME`", ""),
			textFlag("network", "tighten the network to `MODE`: localhost_only or blocked", ""),
			textFlag("filesystem", "tighten the filesystem to `MODE`: temp_only or read_only", ""),
			textFlag("expected", "compare the output with `FILE`", ""),
			&cli.Float64Flag{Name: "tolerance", Usage: "let numbers differ from the expected ones by `AMOUNT`"},
			&cli.BoolFlag{Name: "json", Usage: "print the whole result as JSON, in place of the program's output"},
		},
		SkipFlagParsing: true, // the library drops the -- that tells a command from a file
		Action:          func(c *cli.Context) error { return cmdline.ExitOf(run(c), notRun) },
	}
}

func run(c *cli.Context) error {
	c, file, command, err := parseRun(c)
	if err != nil {
		return cmdline.UsageError(c, err, false)
	}
	if wantsHelp(c) {
		cli.HelpPrinter(c.App.Writer, cli.CommandHelpTemplate, c.Command)
		return nil
	}
	request, err := requestOf(c, file, command)
	if err != nil {
		return err
	}
	// A reader that hangs up ends the run, which is then cleaned up like any other.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, hangUp := context.WithCancelCause(c.Context)
	defer hangUp(nil)
	service, err := sandbox.New(ctx, optionsOf(c))
	if err != nil {
		return err
	}
	var progress sandbox.Progress
	terminal := newScreen()
	if !c.Bool("json") {
		progress.Output = func(stream sandbox.Stream, chunk []byte) {
			if err := terminal.show(stream, chunk); errors.Is(err, syscall.EPIPE) {
				hangUp(&cmdline.Exit{Code: signalled + int(syscall.SIGPIPE)})
			} else if err != nil {
				hangUp(err)
			}
		}
	}
	result, err := service.Run(ctx, request, progress)
	if err := errors.Join(err, service.Close()); err != nil {
		return err
	}
	if c.Bool("json") {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(result)
	} else {
		terminal.conclude(result, file)
	}
	if err != nil {
		return err
	}
	return &cmdline.Exit{Code: exitCodeOf(result)}
}

// parseRun takes flags on either side of the file. It returns a context that has them.
func parseRun(c *cli.Context) (_ *cli.Context, file string, command []string, err error) {
	args := c.Args().Slice()
	if at := slices.Index(args, "--"); at >= 0 {
		args, command = args[:at], args[at+1:]
	}
	flags := flag.NewFlagSet(c.Command.Name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	for _, f := range c.Command.Flags {
		err = errors.Join(err, f.Apply(flags))
	}
	err = errors.Join(err, flags.Parse(args))
	if err == nil && flags.NArg() > 0 {
		file = flags.Arg(0)
		err = flags.Parse(flags.Args()[1:])
	}
	parsed := cli.NewContext(c.App, flags, c)
	parsed.Command = c.Command
	switch {
	case wantsHelp(parsed):
		return parsed, "", nil, nil
	case err != nil:
	case flags.NArg() > 0:
		const format = "%q follows the file %q; put -- before a command, or before a program's arguments"
		err = fmt.Errorf(format, flags.Arg(0), file)
	case file == "" && len(command) == 0:
		err = errors.New("give a file to run, or -- and a command")
	}
	return parsed, file, command, err
}

func wantsHelp(c *cli.Context) bool { return c.Bool("help") || c.Bool("h") }

func requestOf(c *cli.Context, file string, command []string) (request sandbox.RunRequest, err error) {
	request = sandbox.RunRequest{
		Language: c.String("language"), Command: command, Tolerance: c.Float64("tolerance"), Input: os.Stdin,
	}
	if request.Confinement, err = confinementOf(c); err != nil {
		return request, err
	}
	if file != "" {
		source, err := readFile(file, sandbox.MaxSourceSize)
		if errors.Is(err, os.ErrNotExist) && !strings.Contains(file, ".") {
			err = fmt.Errorf("%w; to run it as a command, put -- before it", err)
		}
		if err != nil {
			return request, err
		}
		request.Filename = filepath.Base(file)
		request.Source = string(source)
	}
	if c.IsSet("expected") {
		expected, err := readFile(c.String("expected"), sandbox.MaxInputSize)
		request.Expected = new(string(plaintext.Decode(expected)))
		return request, err
	}
	return request, nil
}

func confinementOf(c *cli.Context) (confinement sandbox.Confinement, err error) {
	confinement = sandbox.Confinement{
		Profile:    c.String("profile"),
		Network:    policy.NetworkMode(c.String("network")),
		Filesystem: policy.FilesystemMode(c.String("filesystem")),
	}
	if c.IsSet("memory") {
		confinement.MemoryBytes, err = units.RAMInBytes(c.String("memory"))
		if err != nil || confinement.MemoryBytes <= 0 {
			return confinement, fmt.Errorf("--memory: %.64q is not a size, such as 64MiB", c.String("memory"))
		}
	}
	for name, budget := range map[string]*int64{"cpu-time": &confinement.CPUMS, "wall-time": &confinement.WallMS} {
		if !c.IsSet(name) {
			continue
		}
		duration, err := parseTime(c.String(name))
		if err != nil {
			return confinement, fmt.Errorf("--%s: %w", name, err)
		}
		*budget = max(duration.Milliseconds(), 1)
	}
	return confinement, nil
}

func readFile(path string, most int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, most+1))
	if int64(len(content)) > most {
		return nil, fmt.Errorf("%s is larger than %s", path, units.BytesSize(float64(most)))
	}
	return content, err
}

func exitCodeOf(result sandbox.Result) int {
	switch {
	case result.Outcome == sandbox.Accepted:
		return 0
	case result.Outcome == sandbox.Rejected:
		return notRun
	case result.Outcome == sandbox.RuntimeError && result.ExitCode != nil && *result.ExitCode != 0:
		return *result.ExitCode
	}
	return 1
}
