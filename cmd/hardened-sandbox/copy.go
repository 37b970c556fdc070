package main

import (
	"cmp"
	"errors"
	"hardened/internal/ops/sandboxcp"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
)

func copyCommand() *cli.Command {
	return asClient(2, 2, copyFiles, &cli.Command{
		Name: "cp", Usage: "copy a file or a folder to or from a sandbox",
		ArgsUsage: "SOURCE ID:DESTINATION | ID:SOURCE DESTINATION",
		Description: "If DESTINATION is a folder, SOURCE is put in it. SOURCE/. stands for its content.\n" +
			"A local - is a tar archive on stdin or stdout.\n" +
			"Links and permissions are kept, and owners, times and the bits setuid, setgid and sticky are not.",
		Flags: []cli.Flag{userFlag()},
	})
}

func userFlag() cli.Flag {
	return &cli.StringFlag{Name: "user", Aliases: []string{"u"}, Usage: "act as `USER[:GROUP]`", DefaultText: "user"}
}

// place returns no id for a local path, as one is that has a slash before its colon.
func place(argument string) (id, path string) {
	id, path, hasColon := strings.Cut(argument, ":")
	if !hasColon || id == "" || strings.Contains(id, "/") {
		return "", argument
	}
	return id, cmp.Or(path, "~")
}

func copyFiles(r remote) error {
	fromID, from := place(r.Args().Get(0))
	toID, to := place(r.Args().Get(1))
	if (fromID == "") == (toID == "") || from == "" || to == "" {
		return errors.New("give one local path, and one as ID:PATH; put ./ before a local name that has a colon")
	}
	box, err := r.find(fromID + toID)
	if err != nil {
		return err
	}
	copier := sandboxcp.Copier{
		Sandbox: box.As(r.String("user")),
		Skipped: func(path string) { remark("left out %s, which is a device, a pipe or a socket", path) },
	}
	switch {
	case toID != "" && from == "-" && isTerminal(os.Stdin), toID == "" && to == "-" && isTerminal(os.Stdout):
		return errors.New("- stands for a tar archive, which needs a pipe or a file; for a file of that name, give ./-")
	case toID != "" && from == "-":
		return copier.Unpack(r.ctx, os.Stdin, to)
	case toID != "":
		return copier.Upload(r.ctx, from, to)
	case to == "-":
		return copier.Pack(r.ctx, from, os.Stdout)
	}
	return copier.Download(r.ctx, from, to)
}
