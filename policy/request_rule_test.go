package policy

import "testing"

func TestANarrowRuleAllowsAnEncodedPath(t *testing.T) {
	for pattern, paths := range map[string]map[string]bool{
		"/@team%2fpkg": {"/@team%2fpkg": true, "/%40team%2Fpkg": true, "/@team/pkg": false, "/@team%252Fpkg": false},
		"/@team%2F*":   {"/@team%2fpkg": true, "/@team%2f..": false, "/@team%2fa%2fb": false, "/@team%2f": false},
		"/@team/*":     {"/@team%2fpkg": true, "/@team/pkg": true, "/@team%2fa/b": false},
		"/@team/**": {
			"/@team%2fpkg": true, "/@team%2fpkg/1.0": true, "/@team/pkg/-/pkg.tgz": true,
			"/@teams%2fpkg": false, "/@team%2f..%2f@other%2fpkg": false, "/@team%2fpkg/../x": false,
		},
		"/@team/pkg":             {"/@team%2fpkg": true, "/@team/pkg": true},
		"/npm/@team/**":          {"/npm/@team%2fpkg": true, "/npm/@other%2fpkg": false},
		"/npm/@team/*":           {"/npm/@team%2fpkg": true},
		"/npm/@team%2fpkg":       {"/npm/@team%2fpkg": true},
		"/users/@me/guilds":      {"/users/@me/guilds": true, "/users/@me%2Fguilds": false},
		"/users/@me/guilds/**":   {"/users/@me/guilds/1": true, "/users/@me%2Fguilds/1": false},
		"/projects/*%2F*/issues": {"/projects/a%2Fb/issues": true, "/projects/a/b/issues": false},
		"/projects/*/issues":     {"/projects/a%2Fissues": false, "/projects%2Fa/issues": false},
		"/a%20b/caf%C3%A9":       {"/a%20b/caf%c3%a9": true, "/a%20b/café": true},
		"/a b/café":              {"/a%20b/caf%C3%A9": true},
		"/%2A":                   {"/*": true, "/%2a": true, "/x": false},
		"/100%":                  {"/100%25": true},
	} {
		for path, want := range paths {
			if (RequestRule{Paths: []string{pattern}}).allowsPath(path) != want {
				t.Errorf("%s under %s: want %v", path, pattern, want)
			}
		}
	}
}
