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
	"hardened/internal/layout"
	"hardened/policy"
	"hardened/runtime"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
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
		outcome.Notes = []string{fmt.Sprintf("its paths are judged by their names, since one cannot be seen from here: %v", err)}
		plan, err = e.planByNames(request, e.Pinned)
	case err != nil && !isRefused:
		return nil, err
	}
	return []Outcome{e.conclude(outcome, request, e.Pinned, plan, err)}, nil
}

func (e Explainer) container(c pod.Container) Outcome {
	outcome := Outcome{Name: c.Name}
	pinned, isPinned := strings.CutPrefix(c.RuntimeClass, layout.RuntimeProgram+"-")
	if !isPinned {
		pinned = ""
	}
	if !isPinned && c.RuntimeClass != layout.RuntimeProgram {
		outcome.Notes = []string{"its runtimeClassName is not hardened's, so this holds only where hardened is the default"}
	}
	pinned = cmp.Or(e.Pinned, pinned)
	plan, err := e.planByNames(c.Spec, pinned)
	return e.conclude(outcome, c.Spec, pinned, plan, err)
}

// madeUpNumbers are those of a device that only its node knows.
var madeUpNumbers = regexp.MustCompile(` \([bc] 0:\d+\)$`)

func (e Explainer) planByNames(request *specs.Spec, pinned string) (*policy.Plan, error) {
	profile, err := e.Config.Choose(pinned, request.Annotations)
	if err != nil {
		return nil, err
	}
	plan, err := profile.Plan(sample.Request(request, e.Config, profile), e.Node)
	if refusal, ok := errors.AsType[*policy.Refusal](err); ok {
		refusal.What = madeUpNumbers.ReplaceAllString(refusal.What, "")
	}
	return plan, err
}

func (e Explainer) conclude(outcome Outcome, request *specs.Spec, pinned string, plan *policy.Plan, err error) Outcome {
	if profile, err := e.Config.Choose(pinned, request.Annotations); err == nil {
		outcome.Profile = profile.Name
	}
	if err == nil {
		outcome.Differences = differences(request, plan)
	} else if !errors.As(err, &outcome.Refusal) {
		outcome.Refusal = &policy.Refusal{What: "the request", Why: err.Error(), Code: codes.Invalid}
	}
	return outcome
}

// Lines writes the outcome as a diff, each part of which is headed by its reasons.
func (o Outcome) Lines() []string {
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
