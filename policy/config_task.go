package policy

import (
	"errors"
	"fmt"
	"hardened/internal/paths"
	"hardened/policy/internal/tomltree"
	"path"
	"regexp/syntax"
	"slices"
	"strings"
	"time"
)

const (
	maxTools      = 32
	maxPaths      = 256
	maxValidators = 64
	maxPattern    = 1024
)

var (
	readPrograms = atMost(maxPaths, parseProgram)
	readWritable = atMost(maxPaths, parseWritable)
)

func (l *layer) filesystemReaders() tomltree.Readers {
	mode := text(choice("mode", FilesystemWritable, FilesystemTempOnly, FilesystemReadOnly, FilesystemBlocked))
	kills := text(func(word string) (bool, error) {
		action, err := choice("action", "deny", "kill")(word)
		return action == "kill", err
	})
	return tomltree.Readers{
		"mode": assign(l, mode, func(p *Profile) *FilesystemMode { return &p.Filesystem.Mode }),
		"writable": l.checked((*Profile).checkWritable,
			assign(l, readWritable, func(p *Profile) *[]string { return &p.Filesystem.Writable })),
		"on_write": l.checked((*Profile).checkOnWrite,
			assign(l, kills, func(p *Profile) *bool { return &p.Filesystem.KillsOnWrite })),
	}
}

func (p *Profile) checkWritable() error {
	if path, entry := p.writableAmongPrograms(); path != "" {
		return fmt.Errorf("%s cannot be writable, as the profile %s lists %q as programs, which makes it read-only; "+
			"list less there", path, p.Name, entry)
	}
	return nil
}

func (p *Profile) checkOnWrite() error {
	if p.Filesystem.KillsOnWrite && !p.Filesystem.IsRestricted() {
		return fmt.Errorf(`it would never kill, as the mode of the profile %s is "writable"; `+
			`change that, or give it on_write = "deny"`, p.Name)
	}
	return nil
}

// writableAmongPrograms finds a writable path inside a folder of programs that is not itself writable.
func (p *Profile) writableAmongPrograms() (writable, entry string) {
	entries := slices.Clone(p.Programs)
	for _, tool := range p.Tools {
		entries = append(entries, tool.Programs...)
	}
	for _, entry := range entries {
		folder, isFolder := strings.CutSuffix(entry, "/**")
		inside, ok := first(p.Filesystem.Writable, func(path string) bool { return paths.IsAtOrBelow(path, folder) })
		if isFolder && ok && !p.Filesystem.Lists(folder) {
			return inside, entry
		}
	}
	return "", ""
}

func (l *layer) detectionReaders() tomltree.Readers {
	return tomltree.Readers{
		"patterns":       assign(l, between(1, 100), func(p *Profile) *int { return &p.Detection.Patterns }),
		"denials":        assign(l, between(1, 10000), func(p *Profile) *int { return &p.Detection.Denials }),
		"watched_calls":  assign(l, between(1, 1000), func(p *Profile) *int { return &p.Detection.WatchedCalls }),
		"memory_percent": assign(l, between(1, 100), func(p *Profile) *int { return &p.Detection.MemoryPercent }),
		"exec_percent":   assign(l, between(1, 100), func(p *Profile) *int { return &p.Detection.ExecPercent }),
		"kill_on_memory": assign(l, boolean, func(p *Profile) *bool { return &p.Detection.KillsOnMemory }),

		"window": assign(l, text(ParseDuration), func(p *Profile) *time.Duration { return &p.Detection.Window }),
	}
}

func (l *layer) outputReaders() tomltree.Readers {
	return tomltree.Readers{
		"filter": assign(l, boolean, func(p *Profile) *bool { return &p.Output.Filter }),
		"redact": func(key *tomltree.Key) error {
			l.edits = append(l.edits, func(p *Profile) { p.Output.Filter = true }) // a later key may still turn it off
			patterns := atMost(maxValidators, parseRegexp)
			return assign(l, patterns, func(p *Profile) *[]string { return &p.Output.Redact })(key)
		},
	}
}

func (l *layer) readTool(table *tomltree.Key) error {
	name := table.Name
	if !isName(name) {
		return table.Errorf("a scope's name is %s", nameRule)
	}
	// Like any table, it merges by key with the inherited one.
	tool := func(p *Profile) *Tool {
		i := slices.IndexFunc(p.Tools, func(t Tool) bool { return t.Name == name })
		if i < 0 {
			i = len(p.Tools)
			p.Tools = append(p.Tools, Tool{Name: name})
		}
		return &p.Tools[i]
	}
	l.check(table, func(p *Profile) error { return p.checkTool(tool(p), p.Name == l.key.Name) })
	return table.Read(tomltree.Readers{
		"programs":  assign(l, readPrograms, func(p *Profile) *[]string { return &tool(p).Programs }),
		"writable":  assign(l, readWritable, func(p *Profile) *[]string { return &tool(p).Writable }),
		"arguments": assign(l, readValidators, func(p *Profile) *[]Validator { return &tool(p).Arguments }),
		"allow": func(key *tomltree.Key) error {
			field := func(p *Profile) *[]Destination { return &tool(p).Allow }
			err := l.destinations("tools."+name+".allow", ParseDestinations, field)(key)
			// An empty list narrows to nothing, where a nil one would not narrow.
			l.edits = append(l.edits, func(p *Profile) { *field(p) = append([]Destination{}, *field(p)...) })
			return err
		},
	})
}

// checkTool lets an inherited scope name hosts that the heir does not allow. It does not get them.
func (p *Profile) checkTool(tool *Tool, isOwn bool) error {
	if len(p.Tools) > maxTools {
		return fmt.Errorf("the profile %s has more than %d scopes", p.Name, maxTools)
	}
	if len(tool.Programs) == 0 {
		return errors.New("a scope needs programs")
	}
	possible := slices.Concat(p.Network.Allow, p.Network.MayRequest)
	for _, mock := range p.Network.Mocks {
		possible = append(possible, mock.Host)
	}
	for _, d := range tool.Allow {
		if isOwn && p.Network.Mode == NetworkAllowlist && !slices.ContainsFunc(possible, d.Overlaps) {
			return fmt.Errorf("a scope only narrows, and nothing under [profiles.%s.network] allows %s", p.Name, d)
		}
	}
	return nil
}

func readValidators(key *tomltree.Key) ([]Validator, error) {
	return tomltree.Tables(key, maxValidators, func(table *tomltree.Key) (v Validator, err error) {
		err = table.Read(tomltree.Readers{
			"one_of":  into(&v.OneOf, atMost(maxPaths, verbatim)),
			"pattern": into(&v.Pattern, text(parseRegexp)),
			"under":   into(&v.Under, text(parseContainerPath)),
			"repeat":  into(&v.Repeats, boolean),
		})
		if err == nil && len(v.OneOf) == 0 && v.Pattern == "" && v.Under == "" {
			err = table.Errorf("a validator needs one_of, pattern or under")
		}
		return v, err
	})
}

func parseContainerPath(text string) (string, error) {
	if !path.IsAbs(text) || strings.ContainsRune(text, 0) {
		return "", fmt.Errorf("%.200q is not an absolute path", text)
	}
	return path.Clean(text), nil
}

func parseWritable(text string) (string, error) {
	clean, err := parseContainerPath(strings.TrimSuffix(text, "/**"))
	switch {
	case err != nil:
		return "", err
	case strings.Contains(clean, "*"):
		return "", fmt.Errorf("%q is a pattern; give each path in full", text)
	case clean == "/":
		return "", errors.New("/ would make everything writable; name what is needed")
	case paths.IsAtOrBelow(clean, "/proc"), paths.IsAtOrBelow(clean, "/sys"):
		return "", fmt.Errorf("%s is the kernel's, and cannot be made writable", clean)
	}
	return clean, nil
}

// parseProgram takes a file, a glob of files, or a folder followed by /**.
func parseProgram(text string) (string, error) {
	clean, err := parseContainerPath(text)
	if err != nil {
		return "", fmt.Errorf(`%w, such as "/usr/bin/python3" or "/usr/bin/**"`, err)
	}
	glob := strings.TrimSuffix(clean, "/**")
	if _, err := path.Match(glob, ""); err != nil || strings.Contains(glob, "**") {
		return "", fmt.Errorf("%q is not a pattern; ** can only be its last part", text)
	}
	if glob == "" {
		return "", errors.New("/** would allow anything; leave programs out for that")
	}
	return clean, nil
}

// parseRegexp only parses, since the config is read for every container and compiling costs more.
func parseRegexp(text string) (string, error) {
	if text == "" || len(text) > maxPattern {
		return "", fmt.Errorf("a regular expression has 1 to %d bytes", maxPattern)
	}
	_, err := syntax.Parse(text, syntax.Perl)
	return text, err
}
