package cases

import (
	"errors"
	"fmt"
	"hardened/internal/authoring/sample"
	"hardened/internal/plaintext"
	"hardened/policy"
	"slices"
	"strings"
)

// Result is how a case went.
type Result struct {
	Case
	Got    Verdict `json:"got"`
	Passed bool    `json:"passed"`
	// Reason says what denies it and which line would permit it, or why it is not known.
	Reason string `json:"reason,omitempty"`
}

func (r Result) String() string {
	outcome := map[Verdict]string{Allow: "it is allowed", Deny: "it is denied", Unknown: "it cannot be decided"}[r.Got]
	return strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", r.Case, outcome, r.Reason), ": ")
}

// container is one that would run, with a plan and an image.
type container struct {
	*policy.Plan
	image image
}

// question returns nil if a container may do something, and otherwise why not.
type question func(container) error

func (a Attempt) question() (question, error) {
	if len(a.Subject) > maxSubject || plaintext.Line(a.Subject) != a.Subject {
		return nil, fmt.Errorf("a case is one line of at most %d bytes, with no tab or invisible character", maxSubject)
	}
	return map[Kind]func(string) (question, error){
		Run: runQuestion, Exec: execQuestion, Write: writeQuestion,
		Connect: connectQuestion, Request: requestQuestion,
	}[a.Kind](a.Subject)
}

// Try runs cases against a config, with the exceptions that apply to a caller.
func Try(all []Case, config *policy.Config, caller policy.Caller, node policy.Node) (results []Result) {
	plans := map[Attempt]*policy.Plan{}
	for _, c := range all {
		ask, err := c.question()
		scope := Attempt{Profile: c.Profile, Tool: c.Tool}
		if err == nil && plans[scope] == nil {
			plans[scope], err = scope.plan(config, caller, node)
		}
		result := Result{Case: c, Got: Unknown}
		if err != nil {
			result.Reason = err.Error()
		} else {
			result.Got, result.Reason = decide(ask, plans[scope])
		}
		result.Passed = result.Got == c.Want
		results = append(results, result)
	}
	return results
}

// plan passes over the choice of profile, so that one can be tested before it is selectable.
func (a Attempt) plan(config *policy.Config, caller policy.Caller, node policy.Node) (*policy.Plan, error) {
	if _, exists := config.Profile(a.Profile); !exists {
		return nil, fmt.Errorf("the config has no profile %.64q", a.Profile)
	}
	if caller.Kind == "" && caller.Namespace == "" {
		caller.Kind = policy.DockerCaller
	}
	profile, err := config.ProfileFor(caller, a.Profile)
	if err != nil {
		return nil, err
	}
	profile.Credentials = slices.Clone(profile.Credentials)
	for i := range profile.Credentials {
		profile.Credentials[i].File = "/key" // no case depends on which one a container chooses
	}
	spec := sample.Spec()
	sample.AddUserNamespace(spec)
	if a.Tool != "" {
		spec.Annotations["hardened.tool"] = a.Tool
	}
	return profile.Plan(sample.Request(spec, config, profile), node)
}

// decide gives a verdict only if it holds for both layouts of an image.
func decide(ask question, plan *policy.Plan) (Verdict, string) {
	split := ask(container{plan, splitUsr})
	merged := ask(container{plan, mergedUsr})
	switch {
	case split == nil && merged == nil:
		return Allow, ""
	case errors.Is(split, errMayBePeer):
		return Unknown, split.Error()
	case split != nil && merged != nil:
		return Deny, split.Error()
	}
	return Unknown, "in some images /bin, /sbin and /lib are links into /usr, and the answer depends on that; " +
		"use the same form in the profile and the case"
}

func denied(why, hint string) error { return errors.New(strings.TrimSuffix(why+"; "+hint, "; ")) }
