package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"hardened/internal/plaintext"
	"hardened/runtime"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"
)

var errFormat = errors.New("invalid format option: it is table or json")

func formatFlag() cli.Flag {
	return &cli.StringFlag{Name: "format", Aliases: []string{"f"}, Value: "table", Usage: "table or json"}
}

func printState(container *runtime.Container) error {
	state, err := container.State()
	if err != nil {
		return err
	}
	return printJSON(state)
}

func listCommand() *cli.Command {
	return &cli.Command{
		Name: "list", Usage: "list the containers under --root",
		Flags:  []cli.Flag{formatFlag(), boolFlag("quiet", "print only their ids", "q")},
		Action: withArguments(0, 0, printList),
	}
}

func printList(c *cli.Context) error {
	states, err := runtimeOf(c).List()
	switch format := c.String("format"); {
	case err != nil:
		return err
	case c.Bool("quiet"):
		for _, state := range states {
			fmt.Println(state.ID)
		}
		return nil
	case format == "json":
		return json.NewEncoder(os.Stdout).Encode(states)
	case format != "table":
		return errFormat
	}
	table := tabwriter.NewWriter(os.Stdout, 12, 1, 3, ' ', 0)
	_, _ = fmt.Fprintln(table, "ID\tPID\tSTATUS\tBUNDLE\tCREATED\tOWNER")
	for _, s := range states {
		_, _ = fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\t%s\n",
			s.ID, s.PID, s.Status, plaintext.Line(s.Bundle), s.Created.Format(time.RFC3339Nano), s.Owner)
	}
	return table.Flush()
}

func psCommand() *cli.Command {
	return &cli.Command{
		Name: "ps", Usage: "list a container's processes", ArgsUsage: idUsage + " [PS-OPTION...]",
		Flags:  []cli.Flag{formatFlag()},
		Action: withContainer(unlimited, printProcesses),
	}
}

// printProcesses prints the ids of a container's processes, or the lines of ps(1) that are about them.
func printProcesses(c *cli.Context, container *runtime.Container) error {
	pids, err := container.Processes()
	switch format := c.String("format"); {
	case err != nil:
		return err
	case format == "json":
		return json.NewEncoder(os.Stdout).Encode(pids)
	case format != "table":
		return errFormat
	}
	options := foreignArguments(c)
	if len(options) == 0 {
		options = []string{"-ef"}
	}
	output, err := exec.Command("ps", options...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("ps: %w: %s", err, output)
	}
	lines := strings.Split(string(output), "\n")
	column := slices.Index(strings.Fields(lines[0]), "PID")
	if column < 0 {
		return errors.New("couldn't find PID field in ps output")
	}
	fmt.Println(lines[0])
	for _, line := range lines[1:] {
		if fields := strings.Fields(line); len(fields) > column {
			if pid, err := strconv.Atoi(fields[column]); err == nil && slices.Contains(pids, pid) {
				fmt.Println(plaintext.Line(line))
			}
		}
	}
	return nil
}
