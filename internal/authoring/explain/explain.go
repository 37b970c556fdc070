// Package explain says what would become of a container, without making one.
package explain

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/internal/authoring/input"
	"hardened/internal/authoring/pod"
	"hardened/internal/authoring/sample"
	"hardened/internal/codes"
	"hardened/internal/kube"
	"hardened/internal/layout"
	"hardened/policy"
	"hardened/runtime"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Outcome is what would become of one container: differences, or a refusal.
type Outcome struct {
	Name        string          `json:"name"`
	Profile     string          `json:"profile,omitempty"`
	Notes       []string        `json:"notes,omitempty"`
	Differences []Difference    `json:"differences,omitempty"`
	Refusal     *policy.Refusal `json:"refusal,omitempty"`
}

// Explainer decides under one config.
type Explainer struct {
	Config *policy.Config
	Node   policy.Node
	// Pinned, if set, stands for the profile in the runtime's name.
	Pinned string
}

// Explain takes a bundle, its config.json, or a file of Kubernetes manifests.
func (e Explainer) Explain(path string) ([]Outcome, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return e.bundle(path)
	}
	if filepath.Base(path) == "config.json" {
		return e.bundle(filepath.Dir(path))
	}
	content, err := input.Read(path, pod.MaxSize)
	if err != nil {
		return nil, err
	}
	containers, err := pod.Parse(path, content)
	if err != nil && strings.Contains(string(content), `"ociVersion"`) {
		return nil, fmt.Errorf("%s: a bundle's file must be named config.json", path)
	}
	var outcomes []Outcome
	for _, container := range containers {
		outcomes = append(outcomes, e.container(container))
	}
	return outcomes, err
}

func (e Explainer) bundle(dir string) ([]Outcome, error) {
	request, plan, err := (&runtime.Runtime{Profile: e.Pinned}).Preview(e.Config, dir)
	outcome := Outcome{Name: "Bundle " + dir}
	_, isRefused := errors.AsType[*policy.Refusal](err)
	switch {
	case request != nil && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)):
		const note = "its paths are checked by their names, since one cannot be seen from here: "
		outcome.Notes = []string{note + err.Error()}
		e.planByNames(&outcome, request)
	case err != nil && !isRefused:
		return nil, err
	default:
		_, _ = e.choose(&outcome, request) // Preview has given the same refusal
		outcome.conclude(request, plan, err)
	}
	return []Outcome{outcome}, nil
}

func (e Explainer) container(c pod.Container) Outcome {
	outcome := Outcome{Name: c.Name}
	if pinned, ok := strings.CutPrefix(c.RuntimeClass, layout.RuntimeProgram+"-"); ok {
		e.Pinned = cmp.Or(e.Pinned, pinned)
	} else if c.RuntimeClass != layout.RuntimeProgram {
		outcome.Notes = []string{
			"its runtimeClassName is not hardened's, so this holds only where hardened is the default",
		}
	}
	e.planByNames(&outcome, c.Spec)
	return outcome
}

// choose returns the profile with the exceptions that match a request, and notes its name in the outcome.
// Only Docker knows a container's image and service, so no exception for one of those applies.
func (e Explainer) choose(outcome *Outcome, request *specs.Spec) (*policy.Profile, error) {
	var caller policy.Caller
	if inPod, _ := kube.PodOf(request.Annotations); inPod.Namespace != "" { // policy refuses annotations that disagree
		caller = policy.Caller{Kind: policy.PodCaller, Namespace: inPod.Namespace}
	}
	profile, err := e.Config.ChooseFor(caller, e.Pinned, request.Annotations)
	if err == nil {
		outcome.Profile = profile.Name
	}
	return profile, err
}

func (e Explainer) planByNames(outcome *Outcome, request *specs.Spec) {
	var plan *policy.Plan
	profile, err := e.choose(outcome, request)
	if err == nil {
		plan, err = profile.Plan(sample.Request(request, e.Config, profile), e.Node)
	}
	outcome.conclude(request, plan, err)
}

func (o *Outcome) conclude(request *specs.Spec, plan *policy.Plan, err error) {
	if err == nil {
		o.Differences = differences(request, plan)
	} else if !errors.As(err, &o.Refusal) {
		o.Refusal = &policy.Refusal{What: "the request", Why: err.Error(), Code: codes.Invalid}
	}
}

// Lines writes the outcome as a diff, each part of which is headed by its reasons.
func (o *Outcome) Lines() []string {
	lines := []string{o.Name}
	if o.Profile != "" {
		lines[0] += ", under the profile " + o.Profile
	}
	for _, note := range o.Notes {
		lines = append(lines, "  note: "+note)
	}
	if o.Refusal != nil {
		lines = append(lines, fmt.Sprintf("  refused %s: %s", o.Refusal.What, o.Refusal.Why))
		if o.Refusal.Hint != "" {
			lines = append(lines, "    "+o.Refusal.Hint)
		}
	}
	for _, d := range o.Differences {
		lines = append(lines, "@@ "+d.Field)
		for _, change := range d.Reasons {
			lines = append(lines, fmt.Sprintf("  # %s: %s", change.What, change.Reason))
		}
		for _, line := range d.Removed {
			lines = append(lines, "- "+line)
		}
		for _, line := range d.Added {
			lines = append(lines, "+ "+line)
		}
	}
	return lines
}
