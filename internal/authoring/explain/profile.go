package explain

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/policy"
	"slices"
	"strings"
)

// Profile describes the profile of that name, or the default one if the name is empty.
func Profile(config *policy.Config, name string) (policy.Description, error) {
	if name == "" {
		standard, err := config.Choose("", nil)
		if err != nil {
			return policy.Description{}, err
		}
		name = standard.Name
	}
	for _, mistake := range config.Mistakes() {
		if slices.Contains(mistake.Profiles, strings.ToLower(name)) {
			return policy.Description{}, errors.New(mistake.Problem)
		}
	}
	var names []string
	for _, description := range config.Describe() {
		if strings.EqualFold(description.Name, name) {
			return description, nil
		}
		names = append(names, description.Name)
	}
	return policy.Description{}, fmt.Errorf("there is no profile %.64q; the config has %s",
		name, strings.Join(names, ", "))
}

// ProfileLines writes a profile, its exceptions and its groups as tables that read back as the same,
// with where each key is set.
func ProfileLines(description policy.Description) []string {
	lines := table("[profiles."+description.Name+"]", description.Settings)
	for _, e := range description.Exceptions {
		lines = slices.Concat(lines, []string{""}, table("[["+e.Table+"]]", e.Settings))
	}
	for _, s := range description.InheritedDenials {
		lines = append(lines, "", fmt.Sprintf("# From [[%s]], %s: %s = %s", s.From, s.Place, s.Key, s.Value))
	}
	for _, group := range description.Groups {
		heading := fmt.Sprintf("%-48s # %s", "[destinations."+group.Name+"]", group.Place)
		lines = append(lines, "", heading, group.Line())
	}
	return lines
}

func table(heading string, settings []policy.Setting) []string {
	lines := []string{heading}
	for _, s := range settings {
		lines = append(lines, fmt.Sprintf("%-48s # %s, %s", s.Key+" = "+s.Value, s.From, cmp.Or(s.Place, "built in")))
	}
	return lines
}
