package draft

import (
	"errors"
	"fmt"
	"hardened/internal/authoring/input"
	"hardened/internal/authoring/lint"
	"hardened/policy"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	maxProfileSize  = 32 << 10
	maxDraftedCases = 256
)

// draftable are the keys that a model may write. The others lower the floor, name the node's
// own files and servers, or weaken the detector. One that is added later is not draftable until it is listed.
var draftable = []string{
	"extends", "programs", "limits", "ceilings", "credentials", "filesystem", "tools", "require", "output",
	"network.mode", "network.allow", "network.deny", "network.private", "network.rules",
}

// vet returns the config with a draft dropped in, if that is valid and keeps within its bounds.
func (job Job) vet(text string) (*policy.Config, error) {
	if len(text) > maxProfileSize {
		return nil, fmt.Errorf("the profile is larger than %d bytes", maxProfileSize)
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
		return nil, errors.New("the profile has a control or invisible character")
	}
	var root map[string]any
	if err := input.DecodeTOML(ProfileFile, []byte(text), &root); err != nil {
		return nil, err
	}
	profiles, _ := root["profiles"].(map[string]any)
	table, isTable := profiles[job.Name].(map[string]any)
	if !isTable || len(root) != 1 || len(profiles) != 1 {
		return nil, fmt.Errorf("the draft must have [profiles.%s], and no other profile or top-level key", job.Name)
	}
	if key := undraftable("", table); key != "" {
		return nil, fmt.Errorf("a draft may not have the key %.64q", key)
	}
	config, err := job.parse(text)
	if err != nil {
		return nil, err
	}
	if permits := permitsOf(config, job.Name); len(permits) > 0 {
		return nil, fmt.Errorf("a draft may not have a permit, and it inherits %s from the profile %s",
			permits[0].Key, permits[0].From)
	}
	parent, _ := table["extends"].(string)
	if !slices.Contains([]string{"", "default", "agent", "compile", "judge"}, parent) && !job.names(parent) {
		return nil, fmt.Errorf("it extends %.64q, which the description does not name", parent)
	}
	if profile, _ := config.Profile(job.Name); table["credentials"] != nil {
		return config, job.vetCredentials(profile.Credentials)
	}
	return config, nil
}

func (job Job) parse(text string) (*policy.Config, error) {
	dropIn := policy.File{Name: ProfileFile, Content: []byte(text)}
	return policy.ParseConfigFiles(append(slices.Clone(job.Config), dropIn), job.Node)
}

// undraftable takes keys only in lower case, though the config's reader takes any.
func undraftable(prefix string, table map[string]any) string {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if network, isTable := table[name].(map[string]any); isTable && prefix+name == "network" {
			if key := undraftable("network.", network); key != "" {
				return key
			}
		} else if !slices.Contains(draftable, prefix+name) {
			return prefix + name
		}
	}
	return ""
}

// vetCredentials leaves it to the user to say which of root's secrets goes where.
func (job Job) vetCredentials(credentials []policy.Credential) error {
	for _, credential := range credentials {
		needed := []string{credential.File}
		for _, host := range credential.Hosts {
			needed = append(needed, hostOf(host))
		}
		for _, word := range needed {
			if !job.names(word) {
				return fmt.Errorf("a credential has %.200q, which the description does not name", word)
			}
		}
	}
	return nil
}

// names reports whether the description has a host, a path or a name, and not merely as a part of a longer one.
func (job Job) names(word string) bool {
	form := `(?i)(^|://|[^\w./-])%s\.?($|[^\w.-])`
	if path.IsAbs(word) {
		form = `(^|[^\w./-])%s\.?($|[^\w./-])`
	}
	whole, err := regexp.Compile(fmt.Sprintf(form, regexp.QuoteMeta(word)))
	return err == nil && whole.MatchString(job.Intent)
}

func hostOf(d policy.Destination) string { return strings.Trim(lint.HostOf(d), "[]") }

func settingsOf(config *policy.Config, name string) []policy.Setting {
	all := config.Describe()
	return all[slices.IndexFunc(all, func(d policy.Description) bool { return d.Name == name })].Settings
}

func permitsOf(config *policy.Config, name string) []policy.Setting {
	return slices.DeleteFunc(settingsOf(config, name), func(s policy.Setting) bool {
		return !strings.HasPrefix(s.Key, "permit.") || s.Value == "[]"
	})
}
