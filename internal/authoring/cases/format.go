package cases

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Format writes cases as a file that [Parse] reads.
func Format(all []Case) string {
	type scope struct{ profile, tool string }
	var scopes []scope
	for _, c := range all {
		if s := (scope{c.Profile, c.Tool}); !slices.Contains(scopes, s) {
			scopes = append(scopes, s)
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "version = %d\n", version)
	for _, s := range scopes {
		fmt.Fprintf(&text, "\n[[cases]]\nprofile = %q\n", s.profile)
		if s.tool != "" {
			fmt.Fprintf(&text, "tool = %q\n", s.tool)
		}
		for _, want := range []Verdict{Allow, Deny} {
			for _, kind := range kinds {
				var subjects []string
				for _, c := range all {
					if c == (Case{Attempt{s.profile, s.tool, kind, c.Subject}, want}) {
						subjects = append(subjects, strconv.Quote(c.Subject)) // it is printable, and then TOML quotes as Go does
					}
				}
				if len(subjects) > 0 {
					fmt.Fprintf(&text, "%s.%s = [%s]\n", want, kind, strings.Join(subjects, ", "))
				}
			}
		}
	}
	return text.String()
}
