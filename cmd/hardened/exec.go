package main

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/internal/jsonfile"
	"hardened/internal/ops/cmdline"
	"hardened/runtime"
	"strconv"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/urfave/cli/v2"
)

// execFailed sets a failure of the runtime apart from most exit codes of the process.
const execFailed = 255

func execCommand() *cli.Command {
	return &cli.Command{
		Name: "exec", Usage: "run another process in a container", ArgsUsage: idUsage + " COMMAND [ARGUMENT...]",
		Flags: append(processFlags(), detachFlag(),
			stringFlag("process", "take the whole process from the JSON `FILE`", "p"),
			stringFlag("cwd", "start in `DIR`"),
			&cli.StringSliceFlag{
				Name: "env", Aliases: []string{"e"}, Usage: "set the variable `NAME=VALUE`", KeepSpace: true,
			},
			boolFlag("tty", "give it a terminal", "t"),
			stringFlag("user", "run as `UID[:GID]`", "u"),
			listFlag("additional-gids", "add the group `GID`", "g"),
			listFlag("cap", "add the capability `NAME`, if the profile permits it", "c"),
			stringFlag("process-label", "use the SELinux `LABEL`"),
			stringFlag("apparmor", "use the AppArmor `PROFILE`"),
			boolFlag("no-new-privs", "has no effect: it is always set"),
			listFlag("cgroup", "run in an existing cgroup below the container's, `[CONTROLLERS:]PATH`"),
			boolFlag("ignore-paused", "wait for a paused container instead of failing"),
		),
		Action: withArguments(1, unlimited, func(c *cli.Context) error {
			code, err := execute(c)
			if err != nil {
				return &cmdline.Exit{Code: execFailed, Cause: fmt.Errorf("exec failed: %w", err)}
			}
			return &cmdline.Exit{Code: code}
		}),
	}
}

func execute(c *cli.Context) (int, error) {
	processOptions, err := processOptions(c, 0)
	if err != nil {
		return 0, err
	}
	options := runtime.ExecOptions{ProcessOptions: processOptions, IgnorePaused: c.Bool("ignore-paused")}
	if options.SubCgroups, err = parseSubCgroups(c.StringSlice("cgroup")); err != nil {
		return 0, err
	}
	container, err := runtimeOf(c).Load(c.Args().First())
	if err != nil {
		return 0, err
	}
	process := &specs.Process{}
	if path := c.String("process"); path != "" {
		err = jsonfile.Read(path, process)
	} else if process, err = container.FirstProcess(); err == nil {
		err = applyExecFlags(c, process)
	}
	if err != nil {
		return 0, err
	}
	return container.Exec(process, options)
}

func applyExecFlags(c *cli.Context, process *specs.Process) error {
	process.Args = foreignArguments(c)
	if len(process.Args) == 0 {
		return errors.New("exec args cannot be empty")
	}
	process.Terminal = c.Bool("tty")
	process.Env = append(process.Env, c.StringSlice("env")...)
	process.Cwd = cmp.Or(c.String("cwd"), process.Cwd)
	process.ApparmorProfile = cmp.Or(c.String("apparmor"), process.ApparmorProfile)
	process.SelinuxLabel = cmp.Or(c.String("process-label"), process.SelinuxLabel)

	added := c.StringSlice("cap")
	sets := cmp.Or(process.Capabilities, &specs.LinuxCapabilities{})
	sets.Bounding = append(sets.Bounding, added...)
	sets.Effective = append(sets.Effective, added...)
	sets.Permitted = append(sets.Permitted, added...)
	if sets.Inheritable != nil {
		sets.Ambient = append(sets.Ambient, added...)
	}
	process.Capabilities = sets

	var problems []error
	id := func(kind, text string) uint32 {
		number, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			problems = append(problems, fmt.Errorf("bad %s %q: it must be a number", kind, text))
		}
		return uint32(number)
	}
	if user := c.String("user"); user != "" {
		uid, gid, hasGroup := strings.Cut(user, ":")
		process.User.UID = id("uid", uid)
		if hasGroup {
			process.User.GID = id("gid", gid)
		}
	}
	for _, gid := range c.StringSlice("additional-gids") {
		process.User.AdditionalGids = append(process.User.AdditionalGids, id("gid", gid))
	}
	return errors.Join(problems...)
}

func parseSubCgroups(values []string) (map[string]string, error) {
	paths := map[string]string{}
	for _, value := range values {
		controllers, path, hasControllers := strings.Cut(value, ":")
		if !hasControllers {
			controllers, path = "", value
		}
		for controller := range strings.SplitSeq(controllers, ",") {
			_, isRepeated := paths[controller]
			if isRepeated || controller == "" && (hasControllers || len(values) > 1) {
				return nil, fmt.Errorf("invalid --cgroup %q: "+
					"give one path for all controllers, or name each controller once", value)
			}
			paths[controller] = path
		}
	}
	return paths, nil
}
