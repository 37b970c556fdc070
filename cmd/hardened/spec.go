package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"hardened/runtime"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"
)

func specCommand() *cli.Command {
	return &cli.Command{
		Name: "spec", Usage: "write an example config.json",
		Flags:  []cli.Flag{bundleFlag(), boolFlag("rootless", "not supported")},
		Action: withArguments(0, 0, writeExampleSpec),
	}
}

func writeExampleSpec(c *cli.Context) error {
	if c.Bool("rootless") {
		return runtime.ErrRootless
	}
	path := filepath.Join(c.String("bundle"), "config.json")
	content, err := json.MarshalIndent(runtime.ExampleSpec(), "", "\t")
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("file %s exists; remove it first", path)
	} else if err != nil {
		return err
	}
	_, err = file.Write(append(content, '\n'))
	return errors.Join(err, file.Close())
}

func featuresCommand() *cli.Command {
	return &cli.Command{
		Name: "features", Usage: "print what the runtime supports as JSON",
		Action: withArguments(0, 0, func(*cli.Context) error { return printJSON(runtime.Features()) }),
	}
}
