package main

import (
	"errors"
	"fmt"
	"hardened/sandbox/client"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"
)

func lifeCommands() []*cli.Command {
	return []*cli.Command{
		asClient(1, many, forEach(remove), &cli.Command{
			Name: "rm", Usage: "end sandboxes, and remove their files", ArgsUsage: "ID...",
			Flags: []cli.Flag{&cli.BoolFlag{Name: "snapshot", Usage: "remove snapshots instead, by id or name"}},
		}),
		asClient(1, 1, onSandbox(pause), &cli.Command{
			Name: "pause", Usage: "freeze a sandbox's processes", ArgsUsage: "ID",
		}),
		asClient(1, 1, onSandbox(resume), &cli.Command{
			Name: "resume", Usage: "let a paused sandbox go on", ArgsUsage: "ID",
		}),
		asClient(2, 2, onSandbox(expire), &cli.Command{
			Name: "expire", Usage: "have a sandbox expire after so long from now", ArgsUsage: "ID TIME",
		}),
		asClient(1, 2, onSandbox(snapshot), &cli.Command{
			Name: "snapshot", Usage: "save a sandbox's files, and print an id for create", ArgsUsage: "ID [NAME]",
		}),
		asClient(2, 2, onSandbox(showPort), &cli.Command{
			Name: "port", Usage: "print the URL of a server in a sandbox, with its token", ArgsUsage: "ID PORT",
			Flags: []cli.Flag{jsonFlag()},
		}),
		asClient(3, 3, onSandbox(sendSignal), &cli.Command{
			Name: "signal", Usage: "send a signal, such as TERM, to a process and its group",
			ArgsUsage: "ID PID SIGNAL",
		}),
	}
}

// forEach goes on after an argument that fails.
func forEach(action func(remote, string) error) func(remote) error {
	return func(r remote) (err error) {
		for _, argument := range r.Args().Slice() {
			err = errors.Join(err, action(r, argument))
		}
		return err
	}
}

func remove(r remote, prefix string) error {
	if r.Bool("snapshot") {
		id, err := r.findSnapshot(prefix)
		if err != nil {
			return err
		}
		return r.client.RemoveSnapshot(r.ctx, id)
	}
	box, err := r.find(prefix)
	if err != nil {
		return err
	}
	return box.Kill(r.ctx)
}

// findSnapshot takes a name or an id's prefix. It leaves a name, also a template's, for the service to look up.
func (r remote) findSnapshot(text string) (string, error) {
	snapshots, err := r.client.Snapshots(r.ctx)
	if err != nil {
		return "", err
	}
	templates, err := r.client.Templates(r.ctx)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(snapshots, func(s client.Snapshot) bool { return s.Name == text }) ||
		slices.ContainsFunc(templates, func(t client.Template) bool { return t.Name == text }) {
		return text, nil
	}
	return only("snapshot", text, snapshots, func(s client.Snapshot) string { return s.ID })
}

func pause(r remote, box *client.Lasting) error {
	_, err := box.Pause(r.ctx)
	return err
}

func resume(r remote, box *client.Lasting) error {
	_, err := box.Resume(r.ctx)
	return err
}

func expire(r remote, box *client.Lasting) error {
	timeout, err := parseTime(r.Args().Get(1))
	if err == nil {
		_, err = box.SetTimeout(r.ctx, timeout)
	}
	return err
}

func snapshot(r remote, box *client.Lasting) error {
	taken, err := box.Snapshot(r.ctx, r.Args().Get(1))
	if err != nil {
		return err
	}
	return printLine(taken.ID)
}

func showPort(r remote, box *client.Lasting) error {
	number, err := strconv.ParseUint(r.Args().Get(1), 10, 16)
	if err != nil {
		return fmt.Errorf("%.32q is not a port", r.Args().Get(1))
	}
	port, err := box.Port(r.ctx, uint16(number))
	return r.show(port, err, func() error { return printLine(port.Link) })
}

func pidOf(text string) (int, error) {
	pid, err := strconv.Atoi(text)
	if err != nil {
		return 0, fmt.Errorf("%.32q is not a pid; `hardened sandbox ps ID` lists them", text)
	}
	return pid, nil
}

func sendSignal(r remote, box *client.Lasting) error {
	pid, err := pidOf(r.Args().Get(1))
	if err != nil {
		return err
	}
	name := r.Args().Get(2)
	number, err := strconv.Atoi(name)
	if err != nil {
		number = int(unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(name), "SIG")))
	}
	if number == 0 {
		return fmt.Errorf("%.32q is not a signal, such as TERM or 9", name)
	}
	return box.Signal(r.ctx, pid, number)
}
