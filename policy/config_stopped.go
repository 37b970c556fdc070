package policy

import (
	"cmp"
	"hardened/internal/codes"
	"hardened/policy/internal/tomltree"
	"slices"
	"strings"
)

// Mistake is an error in a config, with the containers that are refused for it.
type Mistake struct {
	// Problem begins with the file and the line.
	Problem string `json:"problem"`
	// Profiles are those that it stops, heirs included, and Namespace is the Kubernetes namespace that it stops.
	// A mistake with neither stops every container, unless it is in [audit] or in a group.
	Profiles  []string `json:"profiles,omitempty"`
	Namespace string   `json:"namespace,omitempty"`
	// Exception is the one that it is within, as "default.image:busybox". It stops the containers that that is for.
	Exception string `json:"exception,omitempty"`
	// Group is the one that it is within. It stops the profiles and the exceptions that use the group, if any do.
	Group string `json:"group,omitempty"`
	// IsInAudit means that it is within the [audit] table, and stops no container.
	IsInAudit bool `json:"in_audit,omitempty"`
}

// Effect says which containers are refused.
func (m Mistake) Effect() string {
	switch {
	case m.IsInAudit:
		return "no container is refused, but the audit log keeps its last retention"
	case m.Group != "" && m.Exception == "" && len(m.Profiles) == 0:
		return "no container is refused for it, but nothing can use the group " + m.Group
	case m.Group != "":
		return "every container whose profile or exception uses the group " + m.Group + " is refused"
	case m.Exception != "":
		return "every container that the exception " + m.Exception + " is for is refused"
	case m.Namespace != "" && !isNamespaceKey(m.Namespace):
		return "no container is refused, but the table applies to no pod"
	case m.Namespace != "":
		return "every container of the namespace " + m.Namespace + " is refused"
	case len(m.Profiles) > 0:
		return "every container under " + strings.Join(m.Profiles, ", ") + " is refused"
	}
	return "every container is refused"
}

// Mistakes lists those that [LoadConfig] has confined to some profiles, to a namespace or to the [audit] table.
func (c *Config) Mistakes() []Mistake {
	var all []Mistake
	for _, cause := range c.draft.mistakes {
		mistake := Mistake{Problem: cause, IsInAudit: slices.Contains(c.draft.auditMistakes, cause)}
		for _, name := range sortedKeys(c.draft.stopped) {
			if slices.Contains(c.draft.stopped[name], cause) {
				mistake.Profiles = append(mistake.Profiles, name)
			}
		}
		for name, own := range c.namespaces {
			if own.mistake == cause || own.misnamed == cause {
				mistake.Namespace = cmp.Or(name, `""`)
			}
		}
		for _, e := range c.draft.exceptions {
			if e.mistake == cause {
				mistake.Exception = e.profile + "." + e.selector
			}
		}
		for name, group := range c.draft.groups {
			if group.mistake != nil && group.mistake.Error() == cause {
				mistake.Group = cmp.Or(name, `""`)
			}
		}
		all = append(all, mistake)
	}
	return all
}

// Usable is like [Config.Profile], and says why there is none. The error is a [Refusal].
func (c *Config) Usable(name string) (*Profile, error) {
	if profile, ok := c.Profile(name); ok {
		return profile, nil
	}
	if causes := c.draft.stopped[strings.ToLower(name)]; causes != nil {
		return nil, refuseForMistake(theProfile(name), causes[0])
	}
	return nil, Refuse(codes.Profile, theProfile(name), "there is none of that name", nil)
}

func refuseForMistake(what, cause string) error {
	return Refuse(codes.ConfigMistake, what, "the config has a mistake: "+cause, nil)
}

// stop keeps a profile from being used. Its heirs follow when they are resolved.
func (d *draft) stop(profile string, cause error) {
	d.mistakes = appendNew(d.mistakes, cause.Error())
	d.stopped[profile] = appendNew(d.stopped[profile], cause.Error())
}

// readOwnTable reads the table of a profile, a namespace or a group, and returns its first mistake.
// It goes on past that, so that the profiles which the table names still count as used.
func (d *draft) readOwnTable(table *tomltree.Key, readers tomltree.Readers) error {
	first := d.defineOnce(table)
	keep := func(err error) {
		if first == nil {
			first = d.explained(err)
		}
	}
	keep(table.Each(func(key *tomltree.Key) error {
		keep(readers.Read(key))
		return nil
	}))
	return first
}

// hidesOtherTables reports whether a table has a key that was meant for the top of the file, and could tighten what
// others get. That happens to a line which is appended to a file. The table's own keys are not counted.
func hidesOtherTables(table *tomltree.Key, own tomltree.Readers) bool {
	found := table.Name == "default_profile"
	walk(table.Value, nil, func(path []string, value any) {
		name := path[len(path)-1]
		isForTop := name == "default_profile" || isTable(value) && (name == "profiles" || name == "namespaces")
		found = found || isForTop && own[name] == nil
	})
	return found
}

// unresolvedSecrets returns what look like the secrets and baselines of the exceptions and the stopped profiles.
// Containers that were created before a mistake still use them, so it must not let others mount them.
func (d *draft) unresolvedSecrets() []string {
	var layers []layer
	for name := range d.stopped {
		layers = append(layers, d.profiles[name]...)
	}
	for _, e := range d.exceptions {
		layers = append(layers, e.layer)
	}
	leadsToSecret := func(name string) bool {
		return slices.Contains([]string{"credentials", "file", "judge", "key_file", "proxy_login", "baseline"}, name)
	}
	var files []string
	for _, l := range layers {
		walk(l.key.Value, nil, func(path []string, value any) {
			text, _ := value.(string)
			file, err := parseHostPath(strings.TrimSpace(text))
			if err == nil && slices.ContainsFunc(path, leadsToSecret) {
				files = append(files, file)
			}
		})
	}
	return files
}

func isTable(value any) bool {
	_, ok := value.(map[string]any)
	return ok
}

// walk visits every key below a value as it was written, valid or not.
func walk(value any, path []string, visit func(path []string, value any)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			walk(item, path, visit)
		}
	case map[string]any:
		for name, item := range value {
			below := append(slices.Clip(path), strings.ToLower(name))
			visit(below, item)
			walk(item, below, visit)
		}
	}
}
