package cases

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Format writes cases as a file that [Parse] reads.
func Format(all []Case) string {
	var scopes []Attempt
	subjects := map[Case][]string{} // by all that a case has but its subject
	for _, c := range all {
		if scope := (Attempt{Profile: c.Profile, Tool: c.Tool}); !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
		quoted := strconv.Quote(c.Subject) // it is printable, and then TOML quotes as Go does
		c.Subject = ""
		subjects[c] = append(subjects[c], quoted)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "version = %d\n", version)
	for _, s := range scopes {
		fmt.Fprintf(&text, "\n[[cases]]\nprofile = %q\n", s.Profile)
		if s.Tool != "" {
			fmt.Fprintf(&text, "tool = %q\n", s.Tool)
		}
		for _, want := range []Verdict{Allow, Deny} {
			for _, s.Kind = range kinds {
				if list := subjects[Case{s, want}]; list != nil {
					fmt.Fprintf(&text, "%s.%s = [%s]\n", want, s.Kind, strings.Join(list, ", "))
				}
			}
		}
	}
	return text.String()
}
