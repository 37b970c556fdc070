package policy

import "slices"

// Credential is a secret that the gate adds to a container's requests, and that the container never sees.
type Credential struct {
	// Env is the variable that holds the placeholder. Only a caller's key may have none. Header is then always set.
	Env string `json:"env"`
	// File holds the real value. It is read for each request.
	// In a profile it may have fields, such as {namespace}, which a plan fills in.
	File  string        `json:"file"`
	Hosts []Destination `json:"hosts"`
	// Header is the one header in which the placeholder is swapped, in lower case.
	Header string `json:"header"`
	// AllowOtherKeys lets the container send keys of its own to Hosts, and so use another account there.
	AllowOtherKeys bool `json:"allow_other_keys,omitempty"`
	// IsCallers means that the caller of a lasting sandbox handed it over, and not the operator.
	IsCallers bool `json:"is_callers,omitempty"`
	// StandIn is the placeholder. It is empty in a profile. Each container has its own.
	StandIn string `json:"stand_in,omitempty"`
}

// IsFor reports whether the credential may go to a host.
func (c Credential) IsFor(host Host, port uint16) bool { return anyCovers(c.Hosts, named(host, port)) }

// SecretFiles lists the secrets and the baseline of every profile, and the monitor's secret.
// For keys that a profile offers, it has their folder. No container may mount one.
func (c *Config) SecretFiles() []string {
	files := c.draft.unresolvedSecrets()
	files = append(files, c.monitor.WebhookTokenFile, c.sandbox.Model.KeyFile)
	for _, profile := range c.profiles {
		files = append(files, secretFiles(profile.Network, profile.Credentials)...)
		files = append(files, profile.Baseline)
	}
	for i, file := range files {
		files[i] = offerOf(file).top()
	}
	slices.Sort(files)
	return missingFrom([]string{"", "/"}, slices.Compact(files))
}
