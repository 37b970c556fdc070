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
	set         func(r *specs.LinuxResources, text string) error
}

func resourceFlags() []resourceFlag {
	type resources = specs.LinuxResources
	return []resourceFlag{
		{"memory", "limit memory to `SIZE`", func(r *resources, s string) error { return setSize(&r.Memory.Limit, s) }},
		{"memory-swap", "limit memory and swap together to `SIZE`", func(r *resources, s string) error { return setSize(&r.Memory.Swap, s) }},
		{"memory-reservation", "set the soft limit of memory to `SIZE`", func(r *resources, s string) error { return setSize(&r.Memory.Reservation, s) }},
		{"pids-limit", "limit processes and threads to `N`", func(r *resources, s string) error { return setNumber(&r.Pids.Limit, s) }},
		{"cpu-quota", "allow `MICROSECONDS` of CPU in each period", func(r *resources, s string) error { return setNumber(&r.CPU.Quota, s) }},
		{"cpu-period", "make the period `MICROSECONDS` long", func(r *resources, s string) error { return setNumber(&r.CPU.Period, s) }},
		{"cpu-burst", "let `MICROSECONDS` of unused quota be saved up", func(r *resources, s string) error { return setNumber(&r.CPU.Burst, s) }},
		{"cpu-share", "set the relative CPU weight to `N`", func(r *resources, s string) error { return setNumber(&r.CPU.Shares, s) }},
		{"cpu-idle", "with `1`, run only when nothing else wants to", func(r *resources, s string) error { return setNumber(&r.CPU.Idle, s) }},
		{"cpu-rt-period", "make the real-time period `MICROSECONDS` long", func(r *resources, s string) error { return setNumber(&r.CPU.RealtimePeriod, s) }},
		{"cpu-rt-runtime", "always refused: real-time `MICROSECONDS` ignore the limit", func(r *resources, s string) error { return setNumber(&r.CPU.RealtimeRuntime, s) }},
		{"cpuset-cpus", "run on the CPUs in `LIST`", func(r *resources, s string) error { r.CPU.Cpus = s; return nil }},
		{"cpuset-mems", "use the memory nodes in `LIST`", func(r *resources, s string) error { r.CPU.Mems = s; return nil }},
		{"blkio-weight", "set the relative disk weight to `N`, 10 to 1000", func(r *resources, s string) error { return setNumber(&r.BlockIO.Weight, s) }},
	}
}

func setNumber[T int64 | uint64 | uint16](field **T, text string) error {
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil || int64(T(number)) != number || number < 0 != (T(number) < 0) {
		return errors.New("not a number in range")
	}
	*field = new(T(number))
	return nil
}

func setSize(field **int64, text string) error {
	if text == "-1" {
		return setNumber(field, text)
	}
	size, err := units.RAMInBytes(text)
	*field = &size
	return err
}

func updateCommand() *cli.Command {
	flags := []cli.Flag{
		&cli.StringFlag{Name: "resources", Aliases: []string{"r"}, Usage: "take the change from the JSON `FILE`, or from stdin if it is -"},
		&cli.StringFlag{Name: "l3-cache-schema", Usage: "set the Intel RDT cache `SCHEMA`"},
		&cli.StringFlag{Name: "mem-bw-schema", Usage: "set the Intel RDT memory bandwidth `SCHEMA`"},
		&cli.StringFlag{Name: "kernel-memory", Hidden: true}, // ignored, as by runc
		&cli.StringFlag{Name: "kernel-memory-tcp", Hidden: true},
	}
	for _, flag := range resourceFlags() {
		flags = append(flags, &cli.StringFlag{Name: flag.name, Usage: flag.usage})
	}
	return &cli.Command{
		Name: "update", Usage: "change a container's resources, within its ceilings", ArgsUsage: idUsage,
		Flags: flags,
		Action: withContainer(1, func(c *cli.Context, container *runtime.Container) error {
			resources, err := requestedResources(c)
			if err != nil {
				return err
			}
			return container.Update(runtime.UpdateOptions{
				Resources: resources, L3CacheSchema: c.String("l3-cache-schema"), MemoryBandwidthSchema: c.String("mem-bw-schema"),
			})
		}),
	}
}

func requestedResources(c *cli.Context) (*specs.LinuxResources, error) {
	r := &specs.LinuxResources{Memory: &specs.LinuxMemory{}, CPU: &specs.LinuxCPU{}, Pids: &specs.LinuxPids{}, BlockIO: &specs.LinuxBlockIO{}}
	if path := c.String("resources"); path == "-" {
		return r, jsonfile.Decode("stdin", os.Stdin, r)
	} else if path != "" {
		return r, jsonfile.Read(path, r)
	}
	for _, flag := range resourceFlags() {
		if text := c.String(flag.name); text != "" {
			if err := flag.set(r, text); err != nil {
				return nil, fmt.Errorf("invalid value %q for %s: %w", text, flag.name, err)
			}
		}
	}
	return r, nil
}
