// Package draft has a language model draft a profile from plain English. What the model writes is only
// ever checked and shown: whether a draft is valid is decided without it, and nothing here installs one.
package draft

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"hardened/internal/authoring/cases"
	"hardened/internal/authoring/lint"
	"hardened/internal/llm"
	"hardened/internal/llm/llmschema"
	"hardened/policy"
	"strings"
)

const (
	// MaxIntentSize is the size of the longest description, in bytes.
	MaxIntentSize = 32 << 10
	// MaxRepairs bounds [Job.Repairs].
	MaxRepairs = 10
	// maxProblems are told to the model at a time.
	maxProblems = 20
)

var (
	//go:embed prompt.md
	prompt string
	//go:embed answer.schema.json
	answerSchema string
)

// Job is a profile to be drafted.
type Job struct {
	Name, Intent string
	// Cases are the user's own.
	Cases []cases.Case
	// Config is that beside which the profile would be dropped in. The model sees none of it.
	Config []policy.File
	Node   policy.Node
	// Repairs is how often a draft may be sent back.
	Repairs int
}

// Draft is a profile that is valid and passes its cases, which begin with the user's.
type Draft struct {
	Name    string `json:"name"`
	Profile string `json:"profile"`
	Cases   string `json:"cases"`
	// Overruled are the model's cases that contradicted the user's.
	Overruled []cases.Case   `json:"overruled"`
	Warnings  []lint.Warning `json:"warnings"`
	Repairs   int            `json:"repairs"`
}

type answer struct {
	Profile string
	Cases   []cases.Case
}

// Compile asks for a draft, and sends its problems back until it has none. A wide rule is sent back once,
// since it may be what the user meant. If no later draft is valid, the wide one is returned, with its warnings.
func Compile(ctx context.Context, client *llm.Client, job Job) (*Draft, error) {
	if err := job.check(); err != nil {
		return nil, err
	}
	schema := llmschema.Must("profile", answerSchema)
	conversation := []llm.Message{
		{Role: llm.System, Content: strings.ReplaceAll(prompt, "NAME", job.Name)},
		{Role: llm.User, Content: job.question()},
	}
	var wide *Draft
	for repairs := 0; ; repairs++ {
		var a answer
		var draft *Draft
		var problems []string
		reply, err := client.Ask(ctx, schema, conversation, &a)
		switch {
		case errors.Is(err, llm.ErrMalformed) && reply.Content != "":
			problems = []string{err.Error()}
		case err != nil:
			return nil, err
		default:
			draft, problems = job.validate(a)
		}
		if draft != nil {
			draft.Repairs = repairs
			problems = wideRules(draft.Warnings)
			if len(problems) == 0 || wide != nil {
				return draft, nil
			}
			wide = draft
		}
		problems = problems[:min(len(problems), maxProblems)]
		switch {
		case repairs < job.Repairs:
			request := "Repair these problems:\n- " + strings.Join(problems, "\n- ")
			conversation = append(conversation, reply, llm.Message{Role: llm.User, Content: request})
		case wide != nil:
			return wide, nil
		default:
			return nil, fmt.Errorf("no draft was valid, with --repairs %d; of the last: %s",
				repairs, strings.Join(problems, "; "))
		}
	}
}

// check finds what no draft could repair, before anything is sent.
func (job Job) check() error {
	config, err := policy.ParseConfigFiles(job.Config, job.Node)
	if err != nil {
		return err
	}
	if _, exists := config.Profile(job.Name); exists {
		return fmt.Errorf("the config already has a profile %q; choose another with --name", job.Name)
	}
	config, err = job.parse(fmt.Sprintf("selectable = [%+[1]q]\n[profiles.%+[1]q]", job.Name))
	if err != nil {
		return fmt.Errorf("%.64q cannot be a profile's name, which is 1 to 48 letters, digits, - and _; "+
			"choose one with --name", job.Name)
	}
	switch permits := permitsOf(config, job.Name); {
	case strings.TrimSpace(job.Intent) == "":
		return errors.New("the description is empty")
	case job.Repairs < 0 || job.Repairs > MaxRepairs:
		return fmt.Errorf("--repairs is from 0 to %d", MaxRepairs)
	case len(permits) > 0:
		return fmt.Errorf("every profile inherits %s from %s, and a draft may have no permit; "+
			"name another config with --config", permits[0].Key, permits[0].Place)
	}
	for _, c := range job.Cases {
		if c.Profile != job.Name {
			return fmt.Errorf("the case %s is not about the profile %q", c, job.Name)
		}
		if job.contradicts(c) {
			return fmt.Errorf("the case %s contradicts another of yours", c)
		}
	}
	return nil
}

func (job Job) question() string {
	text := fmt.Sprintf("The profile's name is %s. The description:\n\n%s", job.Name, job.Intent)
	if len(job.Cases) > 0 {
		text += "\n\nThe user's own cases:\n\n" + cases.Format(job.Cases)
	}
	return text
}

func wideRules(warnings []lint.Warning) (problems []string) {
	for _, warning := range warnings {
		if warning.Kind == lint.Wide {
			problems = append(problems, warning.String()+"; narrow it, unless the description demands it")
		}
	}
	return problems
}
