package e2b

import (
	"cmp"
	"encoding/json"
	"hardened/sandbox/internal/lasting"
	"net/http"
	"slices"
)

const (
	// codeTemplate is what the client for code asks for by default.
	codeTemplate = "code-interpreter-v1"
	// profileKey is the one in a sandbox's metadata that chooses its profile.
	profileKey = "hardened.profile"
)

// creation is a request for a sandbox.
type creation struct {
	Template        string            `json:"templateID"`
	Timeout         seconds           `json:"timeout"`
	Metadata        map[string]string `json:"metadata"`
	Env             map[string]string `json:"envVars"`
	AllowsInternet  bool              `json:"allow_internet_access"`
	Network         network           `json:"network"`
	AutoPause       bool              `json:"autoPause"`
	AutoPauseMemory bool              `json:"autoPauseMemory"`
	AutoResume      struct {
		Enabled bool `json:"enabled"`
	} `json:"autoResume"`
	// Secure changes nothing, since a sandbox always needs its token.
	Secure  bool              `json:"secure"`
	MCP     *json.RawMessage  `json:"mcp"`
	IAM     *json.RawMessage  `json:"iam"`
	Volumes []json.RawMessage `json:"volumeMounts"`
}

func (c creation) spec() (lasting.Spec, error) {
	spec := lasting.Spec{
		Template: c.Template, Profile: c.Metadata[profileKey], Env: c.Env, Metadata: c.Metadata,
		TimeoutMS: c.Timeout.duration().Milliseconds(), PausesOnExpiry: c.AutoPause, ResumesOnUse: c.AutoResume.Enabled,
	}
	switch {
	case c.MCP != nil:
		return spec, notOffered("the MCP gateway")
	case c.IAM != nil:
		return spec, notOffered("IAM tokens")
	case len(c.Volumes) > 0:
		return spec, notOffered("volumes")
	case c.AutoPause && !c.AutoPauseMemory:
		return spec, notOffered(restart)
	}
	spec.Allow, spec.Deny = c.Network.destinations(c.AllowsInternet)
	spec.Keys = c.Network.keys()
	return spec, cmp.Or(c.Timeout.check(1), c.Network.check())
}

func (d *door) create(x *exchange) error {
	request := creation{Timeout: defaultTimeout, AllowsInternet: true, AutoPauseMemory: true}
	if err := x.decode(&request); err != nil {
		return err
	}
	spec, err := request.spec()
	if err != nil {
		return err
	}
	if spec.Template, err = x.resolveTemplate(spec.Template); err != nil {
		return err
	}
	if x.sandbox, err = d.createOnce(x, spec); err != nil {
		return err
	}
	return d.grant(x, http.StatusCreated)
}

func (x *exchange) resolveTemplate(name string) (string, error) {
	if name != codeTemplate {
		return name, nil
	}
	isDefined, err := x.hasTemplate(name)
	if !isDefined {
		name = lasting.DefaultTemplate
	}
	return name, err
}

func (x *exchange) hasTemplate(name string) (bool, error) {
	templates, err := x.backend.Templates(x.r.Context())
	return slices.ContainsFunc(templates, func(t lasting.Template) bool { return t.Name == name }), err
}
