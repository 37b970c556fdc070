package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"hardened/runtime"
	"os"
	"time"

	"github.com/opencontainers/runc/types"
	"github.com/sirupsen/logrus"
	"github.com/urfave/cli/v2"
)

func eventsCommand() *cli.Command {
	return &cli.Command{
		Name: "events", Usage: "print a container's counters and OOM kills as JSON, until it is gone",
		ArgsUsage: idUsage,
		Flags: []cli.Flag{
			&cli.DurationFlag{Name: "interval", Value: 5 * time.Second, Usage: "print the counters every `DURATION`"},
			boolFlag("stats", "print the counters once"),
		},
		Action: withContainer(1, printEvents),
	}
}

func printEvents(c *cli.Context, container *runtime.Container) error {
	interval := c.Duration("interval")
	state, err := container.State()
	switch {
	case err != nil:
		return err
	case interval <= 0:
		return errors.New("duration interval must be greater than 0")
	case state.Status == "stopped":
		return fmt.Errorf("container with id %s is not running", state.ID)
	}
	encoder := json.NewEncoder(os.Stdout)
	printStats := func() error {
		stats, err := container.Stats()
		if err != nil {
			return err
		}
		return encoder.Encode(types.Event{Type: "stats", ID: state.ID, Data: stats})
	}
	if c.Bool("stats") {
		return printStats()
	}
	kills, err := container.OOMKills()
	if err != nil {
		return err
	}
	for ticks := time.Tick(interval); ; {
		select {
		case <-ticks:
			err = printStats()
		case _, exists := <-kills:
			if !exists {
				return nil
			}
			err = encoder.Encode(types.Event{Type: "oom", ID: state.ID})
		}
		if err != nil {
			logrus.Error(err)
		}
	}
}
