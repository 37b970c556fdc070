package draft

import (
	"errors"
	"fmt"
	"hardened/internal/authoring/cases"
	"hardened/internal/authoring/lint"
	"hardened/internal/plaintext"
	"hardened/policy"
	"slices"
	"strings"
)

// validate returns a draft that is valid, or else its problems.
func (job Job) validate(a answer) (*Draft, []string) {
	draft := &Draft{Name: job.Name, Overruled: []cases.Case{}}
	draft.Profile = strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\t", "  ").Replace(a.Profile)) + "\n"
	config, err := job.vet(draft.Profile)
	if err != nil {
		return nil, []string{plaintext.Line(err.Error())}
	}
	all, err := job.mergeCases(a.Cases, draft)
	if err != nil {
		return nil, []string{plaintext.Line(err.Error())}
	}
	var problems []string
	for i, result := range cases.Try(all, config, policy.Caller{}, job.Node) {
		whose := "the drafted case "
		if i < len(job.Cases) {
			whose = "the user's case "
		}
		if !result.Passed {
			problems = append(problems, whose+plaintext.Line(result.String()))
		}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	draft.Warnings = job.warnings(config)
	return draft, nil
}

func (job Job) contradicts(c cases.Case) bool {
	return slices.ContainsFunc(job.Cases, func(own cases.Case) bool {
		return own.Attempt == c.Attempt && own.Want != c.Want
	})
}

// mergeCases returns the user's cases and then the model's, and notes them in the draft.
func (job Job) mergeCases(drafted []cases.Case, draft *Draft) ([]cases.Case, error) {
	if len(drafted) > maxDraftedCases {
		return nil, fmt.Errorf("there are more than %d cases", maxDraftedCases)
	}
	all := slices.Clone(job.Cases)
	for _, c := range drafted {
		c.Profile = job.Name
		c.Tool = strings.ToLower(strings.TrimSpace(c.Tool))
		c.Subject = strings.TrimSpace(c.Subject)
		if job.contradicts(c) {
			draft.Overruled = append(draft.Overruled, c)
		} else if !slices.Contains(all, c) {
			all = append(all, c)
		}
	}
	for _, want := range []cases.Verdict{cases.Allow, cases.Deny} {
		if !slices.ContainsFunc(all, func(c cases.Case) bool { return c.Want == want }) {
			return nil, errors.New("no case wants " + string(want))
		}
	}
	draft.Cases = cases.Format(all)
	_, err := cases.Parse(CasesFile, []byte(draft.Cases))
	return all, err
}

// warnings are those of lint about the draft, and one for each host that the model thought of itself.
func (job Job) warnings(config *policy.Config) []lint.Warning {
	own := "profiles." + job.Name + "."
	isOthers := func(w lint.Warning) bool { return !strings.HasPrefix(w.Key, own) }
	warnings := slices.DeleteFunc(lint.Config(config), isOthers)
	profile, _ := config.Profile(job.Name)
	for _, setting := range settingsOf(config, job.Name) {
		if setting.Key != "network.allow" || setting.From != job.Name {
			continue
		}
		var hosts []string
		for _, d := range profile.Network.Allow {
			hosts = append(hosts, hostOf(d))
		}
		if profile.Network.Peers {
			hosts = append(hosts, policy.PeersEntry)
		}
		for _, host := range hosts {
			warning := lint.Warning{
				Kind: lint.Wide, Place: setting.Place, Key: own + setting.Key,
				Problem: "the description does not name " + host,
			}
			if !job.names(host) && !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}
