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
	all := config.Describe()
	if i := slices.IndexFunc(all, func(d policy.Description) bool { return strings.EqualFold(d.Name, name) }); i >= 0 {
		return all[i], nil
	}
	var names []string
	for _, description := range all {
		names = append(names, description.Name)
	}
	return policy.Description{}, fmt.Errorf("there is no profile %.64q; the config has %s", name, strings.Join(names, ", "))
}

// ProfileLines writes a profile as a table that reads back as the same, with where each key comes from.
func ProfileLines(description policy.Description) []string {
	const commentColumn = 48
	lines := []string{"[profiles." + description.Name + "]"}
	for _, s := range description.Settings {
		lines = append(lines, fmt.Sprintf("%-*s # %s, %s", commentColumn, s.Key+" = "+s.Value, s.From, cmp.Or(s.Place, "built in")))
	}
	return lines
}
