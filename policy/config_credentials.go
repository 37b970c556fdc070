package policy

import (
	"fmt"
	"hardened/policy/internal/tomltree"
	"slices"
	"strings"
)

const maxCredentials = 32

func (d *draft) readCredentials(l *layer, key *tomltree.Key) ([]Credential, error) {
	var names []string
	readFile := func(key *tomltree.Key) (string, error) { return d.readKeyFile(l, key) }
	return tomltree.Tables(key, maxCredentials, func(table *tomltree.Key) (Credential, error) {
		c := Credential{Header: "authorization"}
		var hosts *tomltree.Key
		err := table.Read(tomltree.Readers{
			"env":              into(&c.Env, text(parseVariable)),
			"file":             into(&c.File, readFile),
			"header":           into(&c.Header, text(parseHeader)),
			"allow_other_keys": into(&c.AllowOtherKeys, boolean),
			"hosts": func(key *tomltree.Key) error {
				hosts = key
				return into(&c.Hosts, withGroups(l, parseNames))(key)
			},
		})
		switch {
		case err != nil:
		case c.Env == "" || c.File == "" || len(c.Hosts) == 0:
			err = table.Errorf("a credential needs env, file and hosts")
		case slices.Contains(names, c.Env):
			err = table.Errorf("another credential has the variable %s", c.Env)
		default:
			l.keepWritten("credentials."+c.Env, hosts)
		}
		names = append(names, c.Env)
		return c, err
	})
}

func parseVariable(text string) (string, error) {
	if text == "" || strings.ContainsAny(text, "= $\x00") {
		return "", fmt.Errorf("%.32q is not the name of a variable", strings.SplitN(text, "=", 2)[0])
	}
	return text, nil
}

func parseHeader(text string) (string, error) {
	name := strings.ToLower(text)
	if name == "" || name == "host" || strings.Trim(name, labelCharacters) != "" {
		return "", fmt.Errorf(`%.64q is not the name of a header, such as "X-Api-Key"`, text)
	}
	return name, nil
}
