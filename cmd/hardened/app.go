package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/internal/layout"
	"hardened/internal/ops/cmdline"
	"hardened/internal/version"
	"hardened/runtime"
	"os"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/sirupsen/logrus"
	"github.com/urfave/cli/v2"
)

func newApp() *cli.App {
	commands := slices.Concat(
		inCategory("containers, as with runc",
			createCommand(),
			simpleCommand("start", "run the workload of a created container", (*runtime.Container).Start),
			runCommand(),
			simpleCommand("state", "print a container's state as JSON", printState),
			killCommand(), deleteCommand(), execCommand(), psCommand(),
			simpleCommand("pause", "freeze a container's processes", (*runtime.Container).Pause),
			simpleCommand("resume", "let a paused container go on", (*runtime.Container).Resume),
			updateCommand(), eventsCommand(), listCommand(), specCommand(), featuresCommand(),
			unsupportedCommand("checkpoint"), unsupportedCommand("restore"),
		),
		inCategory("operators",
			statusCommand(), whyCommand(), learnCommand(), allowCommand(), denyCommand(), auditCommand(),
			doctorCommand(), doctorProbeCommand(), installCommand(), uninstallCommand(),
			siblingCommand("policy", "check, explain, test or compile a policy"),
			siblingCommand("sandbox", "run code with no engine, by command, API or browser"),
		),
	)
	return cmdline.WithDefaults(&cli.App{
		Name:  "hardened",
		Usage: "a container runtime for code that you do not trust",
		Version: fmt.Sprintf("%s\ncommit: %s\nspec: %s\ngo: %s",
			version.Number, version.Commit, specs.Version, goruntime.Version()),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "config", Usage: "read profiles from `FILE`", DefaultText: layout.ConfigFile},
			stringFlag("profile", "give new containers the profile `NAME`, which must be selectable"),
			&cli.StringFlag{Name: "root", Usage: "keep container state in `DIR`", DefaultText: layout.Containers},
			&cli.StringFlag{Name: "log", Usage: "log to `FILE`", DefaultText: "stderr"},
			&cli.StringFlag{Name: "log-format", Value: "text", Usage: "text or json"},
			boolFlag("debug", "log more, including each change that policy makes"),
			&cli.StringFlag{Name: "cgroup-manager", Value: "cgroupfs", Usage: "cgroupfs or systemd"},
			boolFlag("systemd-cgroup", "the same as --cgroup-manager systemd"),
			&cli.StringFlag{
				Name: "rootless", Value: "auto", Usage: "auto or false; rootless containers are not supported",
			},
			&cli.StringFlag{Name: "criu", Hidden: true},
		},
		Before:   func(c *cli.Context) error { return errors.Join(configureLog(c), checkGlobalFlags(c)) },
		Commands: commands,
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return unknownCommand(c.App, c.Args().First())
			}
			return cli.ShowAppHelp(c)
		},
	})
}

// commandSynonyms are words from other tools, which no spelling leads from.
var commandSynonyms = map[string]string{
	"version": "--version", "check": "doctor", "validate": "doctor", "info": "doctor", "verify": "audit verify",
	"explain": "why", "logs": "why", "ls": "list", "rm": "delete", "stop": "kill", "inspect": "state",
	"stats": "status", "top": "status", "log": "audit",
}

func unknownCommand(app *cli.App, word string) error {
	distance := func(c *cli.Command) int { return levenshtein.ComputeDistance(strings.ToLower(word), c.Name) }
	nearest := slices.MinFunc(app.VisibleCommands(), func(a, b *cli.Command) int { return distance(a) - distance(b) })
	try := "--help"
	if distance(nearest) <= min(2, len(word)/2) {
		try = nearest.Name
	}
	return fmt.Errorf("unknown command %q; try: %s %s", word, app.Name, cmp.Or(commandSynonyms[word], try))
}

func inCategory(category string, commands ...*cli.Command) []*cli.Command {
	for _, command := range commands {
		command.Category = category
	}
	return commands
}

func configureLog(c *cli.Context) error {
	if c.Bool("debug") {
		logrus.SetLevel(logrus.DebugLevel)
	}
	switch format := c.String("log-format"); format {
	case "json":
		logrus.SetFormatter(&logrus.JSONFormatter{})
	case "text", "":
	default:
		return errors.New("invalid log-format: " + format)
	}
	if path := c.String("log"); path != "" {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
		if err != nil {
			return err
		}
		logrus.SetOutput(file)
	}
	return nil
}

func checkGlobalFlags(c *cli.Context) error {
	manager := c.String("cgroup-manager")
	rootless := cmp.Or(c.String("rootless"), "auto")
	isRootless, rootlessErr := strconv.ParseBool(rootless)
	root, _ := filepath.Abs(cmp.Or(c.String("root"), layout.Containers))
	switch {
	case manager != "cgroupfs" && manager != "systemd":
		return fmt.Errorf("invalid --cgroup-manager %q: it is cgroupfs or systemd", manager)
	case c.Bool("systemd-cgroup") && c.IsSet("cgroup-manager") && manager != "systemd":
		return fmt.Errorf("--systemd-cgroup conflicts with --cgroup-manager=%s", manager)
	case root == "/":
		return errors.New("--root should not be set to /: deleting a container would remove a folder of the host")
	case rootlessErr != nil && !strings.EqualFold(rootless, "auto"):
		return fmt.Errorf("invalid --rootless %q: it is auto or false", rootless)
	case isRootless:
		return runtime.ErrRootless
	}
	return nil
}

func runtimeOf(c *cli.Context) *runtime.Runtime {
	return &runtime.Runtime{
		Root: c.String("root"), ConfigFile: c.String("config"), Profile: c.String("profile"),
		Systemd: c.Bool("systemd-cgroup") || c.String("cgroup-manager") == "systemd",
	}
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func unsupportedCommand(name string) *cli.Command {
	return &cli.Command{
		Name: name, Hidden: true, SkipFlagParsing: true,
		Action: func(*cli.Context) error {
			return fmt.Errorf("%s is not supported: a restored container would not be under the monitor", name)
		},
	}
}
