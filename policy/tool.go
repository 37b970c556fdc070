package policy

import (
	"fmt"
	"hardened/internal/codes"
	"hardened/internal/paths"
	"regexp"
	"slices"
	"strings"
)

// Tool is a scope: what one tool and all its descendants may run, write and reach. It only narrows its profile.
type Tool struct {
	Name string `json:"name"`
	// Programs are written as [Profile.Programs] are. The first is the one that the scope is for.
	Programs []string `json:"programs"`
	// Writable, Allow and Arguments each narrow nothing if they are nil.
	Writable  []string      `json:"writable"`
	Allow     []Destination `json:"allow"`
	Arguments []Validator   `json:"arguments"`
}

// Validator accepts an argument that passes any of its tests.
type Validator struct {
	OneOf []string `json:"one_of,omitempty"`
	// Pattern is a regular expression for the whole argument.
	Pattern string `json:"pattern,omitempty"`
	// Under is a folder that the argument, read as a path, must lead into.
	Under string `json:"under,omitempty"`
	// Repeats makes it stand for any number of arguments, none included.
	Repeats bool `json:"repeats,omitempty"`
}

// Narrow returns what is left of a container's egress within the scope.
func (t Tool) Narrow(egress Egress) Egress {
	if t.Allow == nil {
		return egress
	}
	var both []Destination
	for _, own := range t.Allow {
		for _, containers := range egress.Allow {
			if d, ok := own.Overlap(containers); ok && !anyCovers(both, d) {
				both = append(both, d)
			}
		}
	}
	egress.Allow = both
	egress.Peers, egress.Unlisted = false, "" // a scope has what it lists, and no more
	return egress
}

// accepts reports whether the validators, in order, account for every argument.
func (t Tool) accepts(args []string, follow func(string) (string, bool)) (refusedAt int, ok bool) {
	if t.Arguments == nil {
		return 0, true
	}
	// next[i] means that validator i may take the next argument.
	next := make([]bool, len(t.Arguments)+1)
	passOverRepeats := func() {
		for i, v := range t.Arguments {
			next[i+1] = next[i+1] || next[i] && v.Repeats
		}
	}
	tests := make([]func(string) bool, len(t.Arguments))
	for i, v := range t.Arguments {
		tests[i] = v.test(follow)
	}
	next[0] = true
	passOverRepeats()
	for at, arg := range args {
		was := slices.Clone(next)
		clear(next)
		for i, v := range t.Arguments {
			if was[i] && tests[i](arg) {
				next[i] = next[i] || v.Repeats
				next[i+1] = true
			}
		}
		passOverRepeats()
		if !slices.Contains(next, true) {
			return at, false
		}
	}
	return len(args), next[len(t.Arguments)]
}

func (v Validator) test(follow func(string) (string, bool)) func(string) bool {
	pattern, err := regexp.Compile(`\A(?:` + v.Pattern + `)\z`)
	return func(arg string) bool {
		if slices.Contains(v.OneOf, arg) || v.Pattern != "" && err == nil && pattern.MatchString(arg) {
			return true
		}
		// To the program, an option or a URL is no path.
		if v.Under == "" || arg == "" || strings.HasPrefix(arg, "-") || strings.Contains(arg, "://") {
			return false
		}
		// The folder itself is not followed: the workload could have made it a link.
		target, isKnown := follow(arg)
		return isKnown && paths.IsAtOrBelow(target, v.Under)
	}
}

// Command is a process that is about to start, as the container's files resolve it.
type Command struct {
	Args []string
	// Program is what Args[0] leads to.
	Program Program
	// Follow resolves a path as the process would, as far as it exists. It reports whether it could.
	Follow func(path string) (string, bool)
}

// Program is a file, or a folder of files, that may be executed.
type Program struct {
	// Name is the path with its last part not followed, and Target what that leads to.
	Name     string `json:"name"`
	Target   string `json:"target"`
	IsFolder bool   `json:"is_folder,omitempty"`
}

// Covers reports whether the program is, or holds, the file that a path with no link in it names.
func (p Program) Covers(target string) bool {
	return target == p.Target || p.IsFolder && paths.IsAtOrBelow(target, p.Target)
}

// isStartedBy goes by the name too, so that a link which the workload has planted chooses no scope.
func (p Program) isStartedBy(command Program) bool {
	return p.Covers(command.Target) && (command.Name == p.Name || p.Covers(command.Name))
}

// Allowlists are a container's programs, as its files resolved them when it was created.
// The key is a scope's name, or empty for the profile's own list.
type Allowlists map[string][][]Program

// Permits reports whether a scope's process may execute the file that a path with no link in it names.
// If not, it names the list that lacks it.
func (a Allowlists) Permits(scope, target string) (lacking string, ok bool) {
	for _, name := range []string{scope, ""} {
		covers := func(p Program) bool { return p.Covers(target) }
		if entries, isListed := a[name]; isListed && !slices.ContainsFunc(slices.Concat(entries...), covers) {
			return name, false
		}
	}
	return "", true
}

// ChooseTool returns the scope that a command runs in, which is "" if the terms have none. The error is a [Refusal].
func (t Terms) ChooseTool(command Command, lists Allowlists) (string, error) {
	if len(t.Task.Tools) == 0 {
		return "", nil
	}
	var leading, others []Tool
	for _, tool := range t.Task.Tools {
		switch i := slices.IndexFunc(lists[tool.Name], func(entry []Program) bool {
			return slices.ContainsFunc(entry, func(p Program) bool { return p.isStartedBy(command.Program) })
		}); {
		case i == 0:
			leading = append(leading, tool)
		case i > 0:
			others = append(others, tool)
		}
	}
	what := fmt.Sprintf("the command %.200q", command.Program.Name)
	switch {
	case len(leading) > 0:
	case len(others) == 1:
		leading = others
	case len(others) > 1:
		const format = "it is in the scopes %s and %s, and the first program of neither"
		why := fmt.Sprintf(format, others[0].Name, others[1].Name)
		return "", Refuse(codes.NoScope, what, why, t.Profile.newScopeFix(command.Program.Name))
	default:
		const why = "the profile has tool scopes, and it matches none"
		return "", Refuse(codes.NoScope, what, why, t.Profile.newScopeFix(command.Program.Name))
	}
	// Scopes that begin with the same program are told apart by their arguments.
	var refusal error
	for _, tool := range leading {
		at, ok := tool.accepts(command.Args[1:], command.Follow)
		if ok {
			return tool.Name, nil
		}
		// The argument itself may be a secret, and a refusal is recorded.
		why := fmt.Sprintf("the scope %s does not accept its argument %d", tool.Name, at+1)
		if at == len(command.Args)-1 {
			why = fmt.Sprintf("the scope %s needs more arguments", tool.Name)
		}
		fix := advise("to permit it, change arguments under [profiles.%s.tools.%s]", t.Profile.Name, tool.Name)
		refusal = Refuse(codes.Arguments, what, why, fix)
	}
	return "", refusal
}
