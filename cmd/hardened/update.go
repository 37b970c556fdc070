package main

import (
	"errors"
	"fmt"
	"hardened/internal/jsonfile"
	"hardened/runtime"
	"os"
	"strconv"

	"github.com/docker/go-units"
	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/urfave/cli/v2"
)

// resourceFlag is a flag of update that sets one field.
type resourceFlag struct {
	name, usage string
	set         setter
}

type setter func(text string) error

func resourceFlags(r *specs.LinuxResources) []resourceFlag {
	return []resourceFlag{
		{"memory", "limit memory to `SIZE`", sizeIn(&r.Memory.Limit)},
		{"memory-swap", "limit memory and swap together to `SIZE`", sizeIn(&r.Memory.Swap)},
		{"memory-reservation", "set the soft limit of memory to `SIZE`", sizeIn(&r.Memory.Reservation)},
		{"pids-limit", "limit processes and threads to `N`", numberIn(&r.Pids.Limit)},
		{"cpu-quota", "allow `MICROSECONDS` of CPU in each period", numberIn(&r.CPU.Quota)},
		{"cpu-period", "make the period `MICROSECONDS` long", numberIn(&r.CPU.Period)},
		{"cpu-burst", "let `MICROSECONDS` of unused quota be saved up", numberIn(&r.CPU.Burst)},
		{"cpu-share", "set the relative CPU weight to `N`", numberIn(&r.CPU.Shares)},
		{"cpu-idle", "with `1`, run only when nothing else wants to", numberIn(&r.CPU.Idle)},
		{"cpu-rt-period", "make the real-time period `MICROSECONDS` long", numberIn(&r.CPU.RealtimePeriod)},
		{
			"cpu-rt-runtime", "always refused: real-time `MICROSECONDS` ignore the limit",
			numberIn(&r.CPU.RealtimeRuntime),
		},
		{"cpuset-cpus", "run on the CPUs in `LIST`", textIn(&r.CPU.Cpus)},
		{"cpuset-mems", "use the memory nodes in `LIST`", textIn(&r.CPU.Mems)},
		{"blkio-weight", "set the relative disk weight to `N`, 10 to 1000", numberIn(&r.BlockIO.Weight)},
	}
}

func textIn(field *string) setter {
	return func(text string) error {
		*field = text
		return nil
	}
}

func numberIn[T int64 | uint64 | uint16](field **T) setter {
	return func(text string) error {
		number, err := strconv.ParseInt(text, 10, 64)
		if err != nil || int64(T(number)) != number || number < 0 != (T(number) < 0) {
			return errors.New("not a number in range")
		}
		*field = new(T(number))
		return nil
	}
}

func sizeIn(field **int64) setter {
	return func(text string) error {
		if text == "-1" {
			return numberIn(field)(text)
		}
		size, err := units.RAMInBytes(text)
		*field = &size
		return err
	}
}

func updateCommand() *cli.Command {
	flags := []cli.Flag{
		stringFlag("resources", "take the change from the JSON `FILE`, or from stdin if it is -", "r"),
		stringFlag("l3-cache-schema", "set the Intel RDT cache `SCHEMA`"),
		stringFlag("mem-bw-schema", "set the Intel RDT memory bandwidth `SCHEMA`"),
		&cli.StringFlag{Name: "kernel-memory", Hidden: true}, // ignored, as by runc
		&cli.StringFlag{Name: "kernel-memory-tcp", Hidden: true},
	}
	resources := &specs.LinuxResources{
		Memory: &specs.LinuxMemory{}, CPU: &specs.LinuxCPU{}, Pids: &specs.LinuxPids{}, BlockIO: &specs.LinuxBlockIO{},
	}
	for _, flag := range resourceFlags(resources) {
		flags = append(flags, stringFlag(flag.name, flag.usage))
	}
	return &cli.Command{
		Name: "update", Usage: "change a container's resources, within its ceilings", ArgsUsage: idUsage,
		Flags: flags,
		Action: withContainer(1, func(c *cli.Context, container *runtime.Container) error {
			if err := readResources(c, resources); err != nil {
				return err
			}
			return container.Update(runtime.UpdateOptions{
				Resources:             resources,
				L3CacheSchema:         c.String("l3-cache-schema"),
				MemoryBandwidthSchema: c.String("mem-bw-schema"),
			})
		}),
	}
}

func readResources(c *cli.Context, r *specs.LinuxResources) error {
	if path := c.String("resources"); path == "-" {
		return jsonfile.Decode("stdin", os.Stdin, r)
	} else if path != "" {
		return jsonfile.Read(path, r)
	}
	for _, flag := range resourceFlags(r) {
		if text := c.String(flag.name); text != "" {
			if err := flag.set(text); err != nil {
				return fmt.Errorf("invalid value %q for %s: %w", text, flag.name, err)
			}
		}
	}
	return nil
}
