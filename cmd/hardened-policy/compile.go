package main

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/internal/authoring/cases"
	"hardened/internal/authoring/draft"
	"hardened/internal/authoring/input"
	"hardened/internal/layout"
	"hardened/internal/llm"
	"hardened/policy"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"
)

// keyVariable is not a flag, since anyone can read a command line.
const keyVariable = "HARDENED_MODEL_KEY"

func compileCommand() *cli.Command {
	return &cli.Command{
		Name: "compile", ArgsUsage: "INTENT",
		Usage:       "have a language model draft a profile and its cases from plain English, for review",
		Description: "The endpoint's key, if it needs one, is taken from " + keyVariable + ". Nothing is installed.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "url", Usage: "the base `URL` of an OpenAI-compatible API"},
			&cli.StringFlag{Name: "model", Usage: "the model's `NAME` there"},
			&cli.BoolFlag{Name: "plain-json", Usage: "ask for plain JSON, of an endpoint that takes no JSON Schema"},
			&cli.StringFlag{
				Name: "name", Usage: "the profile's `NAME`", DefaultText: "that in your cases, or else the file's",
			},
			&cli.StringFlag{Name: "cases", Usage: "your own cases, in `FILE`, which outrank the model's"},
			&cli.StringFlag{Name: "output", Usage: "also save the profile and the cases in `DIR`"},
			&cli.IntFlag{Name: "repairs", Value: 3, Usage: "send a draft back at most `N` times"},
			&cli.StringFlag{Name: "timeout", Value: "2m", Usage: "wait so long for each answer, as `TIME`"},
		},
		Action: compileIntent,
	}
}

func compileIntent(c *cli.Context) error {
	if c.NArg() != 1 {
		return usage(c)
	}
	client, err := clientOf(c)
	if err != nil {
		return err
	}
	job, err := jobOf(c)
	dir := c.String("output")
	if err == nil && dir != "" {
		err = draft.CheckFolder(dir, cmp.Or(configPath(c), layout.ConfigFile))
	}
	if err != nil {
		return err
	}
	drafted, err := draft.Compile(c.Context, client, job)
	if err != nil {
		return err
	}
	if err := show(c, drafted, draftLines(drafted), true); err != nil || dir == "" {
		return err
	}
	return drafted.Save(dir)
}

func clientOf(c *cli.Context) (*llm.Client, error) {
	if c.String("url") == "" || c.String("model") == "" {
		return nil, errors.New("compile needs --url and --model, " +
			"as in: --url http://127.0.0.1:11434/v1 --model NAME; there is no default")
	}
	timeout, err := policy.ParseDuration(c.String("timeout"))
	if err != nil {
		return nil, fmt.Errorf("--timeout: %w", err)
	}
	return llm.New(llm.Endpoint{
		URL: c.String("url"), Model: c.String("model"), Key: os.Getenv(keyVariable), Timeout: timeout,
		PlainJSON: c.Bool("plain-json"),
	})
}

func jobOf(c *cli.Context) (job draft.Job, _ error) {
	s, err := load(configPath(c))
	if err != nil {
		return job, err
	}
	intent, err := input.Read(c.Args().First(), draft.MaxIntentSize)
	if err != nil {
		return job, err
	}
	job = draft.Job{Intent: string(intent), Config: s.files, Node: s.node, Repairs: c.Int("repairs")}
	job.Name, _, _ = strings.Cut(filepath.Base(c.Args().First()), ".")
	if c.IsSet("cases") {
		if job.Cases, err = cases.Read(c.String("cases")); err != nil {
			return job, err
		}
		job.Name = job.Cases[0].Profile
	}
	job.Name = strings.ToLower(cmp.Or(c.String("name"), job.Name))
	return job, nil
}

func draftLines(drafted *draft.Draft) []string {
	lines := strings.Split(fmt.Sprintf("--- %s\n%s\n--- %s\n%s\n--- review",
		draft.ProfileFile, drafted.Profile, draft.CasesFile, drafted.Cases), "\n")
	for _, warning := range drafted.Warnings {
		lines = append(lines, warning.String())
	}
	for _, overruled := range drafted.Overruled {
		lines = append(lines, "left out, as it contradicts a case of yours: "+overruled.String())
	}
	return append(lines,
		fmt.Sprintf("A model wrote this. It is valid and passes its cases, after %s, with %s.",
			count(drafted.Repairs, "repair"), count(len(drafted.Warnings), "warning")),
		fmt.Sprintf("Nothing is installed. Once you have read it, "+
			"put selectable = [%q] at its top, and put it in %s/conf.d.", drafted.Name, layout.ConfigDir))
}
