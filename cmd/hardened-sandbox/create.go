package main

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/sandbox/client"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
)

func createCommand() *cli.Command {
	return asClient(0, 1, create, &cli.Command{
		Name: "create", Usage: "create a lasting sandbox, and print its id", ArgsUsage: "[TEMPLATE | SNAPSHOT]",
		Description: "A key is a secret for the sandbox's HTTPS requests, which it never sees. KEY is\n" +
			"host=HOST[,host=HOST][,env=NAME][,header=HEADER][,file=FILE | ,from-env=VARIABLE].\n" +
			"In the sandbox, NAME holds a placeholder. The secret comes from FILE, or your VARIABLE, or your NAME.",
		Flags: []cli.Flag{
			textFlag("profile", "run under the profile `NAME`", "the template's"),
			textFlag("memory", "tighten the memory limit to `SIZE`, such as 512MiB", ""),
			textFlag("cpu-time", "tighten the budget of CPU time to `TIME`, such as 10m", ""),
			textFlag("wall-time", "tighten the budget of time to `TIME`", ""),
			textFlag("network", "tighten the network to `MODE`: localhost_only or blocked", ""),
			textFlag("filesystem", "tighten the filesystem to `MODE`: temp_only or read_only", ""),
			&cli.StringSliceFlag{Name: "allow", Usage: "add `DESTINATION`, from among the profile's may_request"},
			&cli.StringSliceFlag{Name: "deny", Usage: "take `DESTINATION` away"},
			&cli.StringSliceFlag{Name: "key", Usage: "hand over `KEY`, such as env=API_KEY,host=api.example.com"},
			envFlag(),
			&cli.StringSliceFlag{Name: "metadata", Usage: "note `NAME=VALUE` about it"},
			textFlag("timeout", "have it expire after `TIME`", "once it is idle"),
			&cli.BoolFlag{Name: "pause-on-expiry", Usage: "pause it when it expires, and do not end it"},
			&cli.BoolFlag{Name: "resume-on-use", Usage: "let a command, a file or a port resume it"},
		},
	})
}

func create(r remote) error {
	spec, err := specOf(r.Context)
	if err != nil {
		return err
	}
	if spec.Template != "" {
		id, _ := r.findSnapshot(spec.Template) // or else the service says what is wrong with it
		spec.Template = cmp.Or(id, spec.Template)
	}
	box, err := r.client.CreateLasting(r.ctx, spec)
	if err != nil {
		return err
	}
	return printLine(box.ID)
}

func specOf(c *cli.Context) (spec client.Spec, _ error) {
	tight, err := confinementOf(c)
	if err != nil {
		return spec, err
	}
	spec = client.Spec{
		Template: c.Args().First(), Profile: tight.Profile, Network: tight.Network, Filesystem: tight.Filesystem,
		MemoryBytes: tight.MemoryBytes, CPUMS: tight.CPUMS, WallMS: tight.WallMS,
		Allow: c.StringSlice("allow"), Deny: c.StringSlice("deny"), Env: envOf(c), Metadata: map[string]string{},
		PausesOnExpiry: c.Bool("pause-on-expiry"), ResumesOnUse: c.Bool("resume-on-use"),
	}
	for _, pair := range c.StringSlice("metadata") {
		name, value, _ := strings.Cut(pair, "=")
		spec.Metadata[name] = value
	}
	for _, text := range c.StringSlice("key") {
		key, err := keyOf(text)
		if err != nil {
			return spec, fmt.Errorf("--key: %w", err)
		}
		spec.Keys = append(spec.Keys, key)
	}
	spec.TimeoutMS, err = timeoutOf(c)
	return spec, err
}

// keyOf quotes no field that it does not know, which may be a secret.
func keyOf(text string) (key client.Key, err error) {
	var file, variable string
	fields := map[string]*string{"env": &key.Env, "header": &key.Header, "file": &file, "from-env": &variable}
	for field := range strings.SplitSeq(text, ",") {
		switch name, value, _ := strings.Cut(field, "="); {
		case name == "host":
			key.Hosts = append(key.Hosts, value)
		case fields[name] != nil:
			*fields[name] = value
		default:
			return key, errors.New("its fields are host, env, header, file and from-env; the secret is none of them")
		}
	}
	if file != "" {
		key.Value, err = readSecret(file)
		return key, err
	}
	key.Value = plain(os.Getenv(cmp.Or(variable, key.Env)))
	if key.Value == "" {
		return key, errors.New("the secret must be in a file, or in the variable that from-env or env names")
	}
	return key, nil
}

func envFlag() cli.Flag {
	return &cli.StringSliceFlag{
		Name: "env", Aliases: []string{"e"}, Usage: "set `NAME=VALUE`, or pass on your own NAME", KeepSpace: true,
	}
}

func envOf(c *cli.Context) map[string]string {
	env := map[string]string{}
	for _, pair := range c.StringSlice("env") {
		name, value, isSet := strings.Cut(pair, "=")
		if !isSet {
			value, isSet = os.LookupEnv(name)
		}
		if isSet {
			env[name] = value
		}
	}
	return env
}

// timeoutOf is in milliseconds, and 0 without the flag.
func timeoutOf(c *cli.Context) (int64, error) {
	if !c.IsSet("timeout") {
		return 0, nil
	}
	timeout, err := parseTime(c.String("timeout"))
	if err != nil {
		return 0, fmt.Errorf("--timeout: %w", err)
	}
	return max(timeout.Milliseconds(), 1), nil
}
