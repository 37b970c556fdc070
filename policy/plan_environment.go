package policy

import (
	"hardened/internal/codes"
	"hardened/internal/environ"
	"slices"
	"strings"
)

// Variable is a part of the environment that the plan sets, for every process of the container.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Yields means that an exec may set its own value, if that is not Original, the first process's.
	Yields   bool   `json:"yields,omitempty"`
	Original string `json:"original,omitempty"`
}

// planVariables decides on the placeholders.
// With no gate there is no broker, and a value that was passed is still withheld.
func (pl *planner) planVariables(plan *Plan, _ *Request) error {
	for i, credential := range pl.profile.Credentials {
		if credential.Env == "" {
			continue
		}
		variable := Variable{Name: credential.Env}
		if plan.Egress.HasGate() {
			variable.Value = plan.Egress.Credentials[i].StandIn
		}
		pl.variables = append(pl.variables, variable)
		pl.changed(inEnvironment, "the gate has the real value", "set %s to a placeholder", credential.Env)
	}
	return nil
}

func (pl *planner) planEnvironment(asked []string) ([]string, error) {
	env := slices.Clone(asked)
	var own []string
	for _, v := range pl.variables {
		if value := environ.Get(asked, v.Name); !v.Yields || value == "" || value == v.Original {
			env = slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, v.Name+"=") })
			own = append(own, v.Name+"="+v.Value)
		}
	}
	const mostReported = 16
	reported := 0
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if !looksSecret(name, value) || slices.Contains(pl.profile.Permit.Variables, name) {
			continue
		}
		name = name[:min(len(name), 128)]
		if pl.profile.Require.NoPlainSecrets {
			const why = "it looks like a secret, and the profile keeps those out; " +
				"make it one of the profile's credentials"
			fix := pl.profile.edit(add("permit.variables", pl.profile.Permit.Variables, name))
			return nil, Refuse(codes.PlainSecret, "the variable "+name, why, fix)
		}
		reported++
		if reported <= mostReported {
			const why = "the container can read it; one of the profile's credentials it could not"
			pl.changed(inEnvironment, why, "left the secret-looking variable %s", name).PlainSecret = name
		}
	}
	return append(env, own...), nil
}

var (
	secretWords = []string{
		"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY",
		"_API_KEY", "_ACCESS_KEY", "_PRIVATE_KEY", "_SECRET_KEY", "_SECRET_KEY_BASE",
	}
	// secretPrefixes begin the keys of some well-known services.
	secretPrefixes = []string{
		"sk-", "sk_live_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "hf_", "npm_", "pypi-",
		"-----BEGIN PRIVATE",
	}
)

// looksSecret goes by how the name ends, since TOKEN_FILE and MAX_TOKENS are no secrets, and by how the value begins.
func looksSecret(name, value string) bool {
	const shortestKey = 24
	if slices.Contains([]string{"", "0", "1", "true", "false", "yes", "no"}, strings.ToLower(value)) {
		return false
	}
	_, afterScheme, _ := strings.Cut(value, "://")
	login, _, hasLogin := strings.Cut(afterScheme, "@")
	name = "_" + strings.ToUpper(name)
	return slices.ContainsFunc(secretWords, func(word string) bool { return strings.HasSuffix(name, word) }) ||
		len(value) >= shortestKey && hasAnyPrefix(value, secretPrefixes) ||
		hasLogin && strings.Contains(login, ":") && !strings.Contains(login, "/")
}
