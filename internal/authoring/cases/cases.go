// Package cases reads a file of cases, and puts each to the functions that decide for a real container.
package cases

import (
	"errors"
	"fmt"
	"hardened/internal/authoring/input"
	"strings"
)

const (
	// MaxSize is the size of the largest file of cases, in bytes.
	MaxSize  = 1 << 20
	maxCases = 4096
	// maxSubject is Linux's limit on a path.
	maxSubject = 4096
	version    = 1
)

// Kind is what a case tries.
type Kind string

// The kinds.
const (
	// Run is a program that a process in the container starts.
	Run Kind = "run"
	// Exec is a command line that comes from outside.
	Exec    Kind = "exec"
	Write   Kind = "write"
	Connect Kind = "connect"
	Request Kind = "request"
)

var kinds = []Kind{Run, Exec, Write, Connect, Request}

// Verdict is what becomes of an attempt.
type Verdict string

// The verdicts. No case expects the last.
const (
	Allow   Verdict = "allow"
	Deny    Verdict = "deny"
	Unknown Verdict = "unknown"
)

// Attempt is something that a container tries.
type Attempt struct {
	Profile string `json:"profile"`
	// Tool is the scope that the container is in, if any.
	Tool    string `json:"tool,omitempty"`
	Kind    Kind   `json:"kind"`
	Subject string `json:"subject"`
}

// Case is an attempt, with what should become of it.
type Case struct {
	Attempt
	Want Verdict `json:"want"`
}

func (c Case) String() string {
	return fmt.Sprintf("%s: %s.%s %.300q", strings.TrimSuffix(c.Profile+"/"+c.Tool, "/"), c.Want, c.Kind, c.Subject)
}

// file is the stored format.
type file struct {
	Version int
	Cases   []struct {
		Profile, Tool string
		Allow, Deny   struct{ Run, Exec, Write, Connect, Request []string }
	}
}

const shape = `a file has version = 1 and [[cases]], each with profile = "NAME", perhaps tool = "NAME", ` +
	`and lists of strings named allow.KIND or deny.KIND, where KIND is run, exec, write, connect or request`

// Read reads a file of cases.
func Read(name string) ([]Case, error) {
	content, err := input.Read(name, MaxSize)
	if err != nil {
		return nil, err
	}
	return Parse(name, content)
}

// Parse rejects a file that has no case, since that would pass.
func Parse(name string, content []byte) (all []Case, _ error) {
	var f file
	switch err := input.DecodeTOML(name, content, &f); {
	case f.Version > version:
		return nil, fmt.Errorf("%s: this release reads version %d", name, version)
	case errors.Is(err, input.ErrUnknownKey), errors.Is(err, input.ErrWrongType):
		return nil, fmt.Errorf("%w; %s", err, shape)
	case err != nil:
		return nil, err
	case f.Version != version:
		return nil, fmt.Errorf("%s: it must begin with version = %d", name, version)
	}
	for i, group := range f.Cases {
		profile := strings.ToLower(strings.TrimSpace(group.Profile))
		tool := strings.ToLower(strings.TrimSpace(group.Tool))
		if profile == "" {
			return nil, fmt.Errorf(`%s: [[cases]] number %d needs profile = "NAME"`, name, i+1)
		}
		add := func(want Verdict, lists ...[]string) {
			for i, subjects := range lists {
				for _, subject := range subjects {
					all = append(all, Case{Attempt{profile, tool, kinds[i], strings.TrimSpace(subject)}, want})
				}
			}
		}
		add(Allow, group.Allow.Run, group.Allow.Exec, group.Allow.Write, group.Allow.Connect, group.Allow.Request)
		add(Deny, group.Deny.Run, group.Deny.Exec, group.Deny.Write, group.Deny.Connect, group.Deny.Request)
	}
	switch {
	case len(all) == 0:
		return nil, fmt.Errorf("%s: there is no case in it; %s", name, shape)
	case len(all) > maxCases:
		return nil, fmt.Errorf("%s: more than %d cases", name, maxCases)
	}
	for _, c := range all {
		if _, err := c.question(); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", name, c, err)
		}
	}
	return all, nil
}
