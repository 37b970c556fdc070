package policy

import (
	"cmp"
	"hardened/internal/codes"
	"hardened/policy/internal/tomltree"
	"math"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
)

// Sandbox holds the settings of the sandbox service.
type Sandbox struct {
	// Profiles are those that a caller may choose. If it is nil, they are the strict built-in ones.
	Profiles []string `json:"profiles,omitzero"`
	// Toolchain is the root filesystem whose compilers and interpreters are used.
	Toolchain string `json:"toolchain"`
	// Warm is how many sandboxes are kept ready for each profile.
	Warm int `json:"warm"`
	// Concurrency bounds the runs under way, and Queue those that wait for their turn.
	Concurrency int `json:"concurrency"`
	Queue       int `json:"queue"`
	// Sandboxes bounds those that callers have created, and IdleTime how long one is kept unused.
	Sandboxes int           `json:"sandboxes"`
	IdleTime  time.Duration `json:"idle_time_ns"`
	// Reject lists what keeps source from running.
	Reject    []Ground            `json:"reject,omitempty"`
	Model     Model               `json:"model,omitzero"`
	Languages map[string]Language `json:"languages"`
	// Memory is for all lasting sandboxes together, in bytes.
	Memory    int64               `json:"memory_bytes"`
	Templates map[string]Template `json:"templates"`
	// ImageSize and ImageFiles bound what one image unpacks to, in all its layers.
	ImageSize  int64 `json:"image_size_bytes"`
	ImageFiles int   `json:"image_files"`
}

// Ground is a reason to turn source away unrun.
type Ground string

// The grounds.
const (
	// SuspiciousSource and AmbiguousSource are the scan's words.
	SuspiciousSource Ground = "suspicious"
	AmbiguousSource  Ground = "ambiguous"
	// MaliciousSource is the model's word on ambiguous source, and UnassessedSource is that on which it gave none.
	MaliciousSource  Ground = "malicious"
	UnassessedSource Ground = "unassessed"
)

// Model is an OpenAI-compatible endpoint.
type Model struct {
	URL     string        `json:"url"`
	Name    string        `json:"model"`
	KeyFile string        `json:"key_file,omitempty"`
	Timeout time.Duration `json:"timeout_ns"`
	// PlainJSON asks for a JSON object, and sends no JSON Schema, which some endpoints reject.
	PlainJSON bool `json:"plain_json,omitempty"`
}

const (
	defaultModelTimeout = 20 * time.Second
	maxSandboxes        = 4096
)

// strictProfiles are the built-in ones that take away every capability and keep the root read-only.
var strictProfiles = []string{"adversarial", "black", "compile", "gray", "judge", "red", "white"}

func defaultSandbox(node Node) Sandbox {
	return Sandbox{
		Toolchain: "/", Warm: 2, Concurrency: max(int(node.Size.MilliCPUs/500), 2), Queue: 64,
		Sandboxes: 64, IdleTime: 5 * time.Minute, Languages: builtinLanguages(),
		Memory: node.Size.Memory / 4 * 3, Templates: map[string]Template{BaseTemplate: {}},
		ImageSize: defaultImageSize, ImageFiles: defaultImageFiles,
	}
}

// Sandbox returns the settings under [sandbox]. Its choices lack the profiles that a mistake stops.
func (c *Config) Sandbox() Sandbox {
	s := c.sandbox
	isStopped := func(name string) bool { return c.profiles[name] == nil }
	if choices := s.Choices(); slices.ContainsFunc(choices, isStopped) {
		s.Profiles = slices.DeleteFunc(choices, isStopped)
	}
	return s
}

// Choices lists the profiles that a caller may choose.
func (s Sandbox) Choices() []string {
	if s.Profiles == nil {
		return slices.Clone(strictProfiles)
	}
	return slices.Compact(slices.Sorted(slices.Values(s.Profiles)))
}

// ChooseForSandbox returns the profile that a caller of the service names. The error is a [Refusal].
func (c *Config) ChooseForSandbox(name string) (*Profile, error) {
	name = strings.ToLower(name)
	choices := c.sandbox.Choices()
	if slices.Contains(choices, name) {
		return c.ProfileFor(Caller{Kind: SandboxCaller}, name)
	}
	var fix *Fix
	if c.profiles[name] != nil {
		file := cmp.Or(c.draft.sandboxFile, c.draft.file)
		fix = &Fix{Edits: []Edit{add("sandbox.profiles", choices, name)}, InPlace: file}
	}
	return nil, Refuse(codes.Profile, theProfile(name), "a sandbox may have one of: "+strings.Join(choices, ", "), fix)
}

func (d *draft) sandboxReaders() tomltree.Readers {
	s := &d.sandbox
	ground := choice("ground", SuspiciousSource, AmbiguousSource, MaliciousSource, UnassessedSource)
	return tomltree.Readers{
		"profiles":    into(&s.Profiles, d.readProfileNames),
		"toolchain":   into(&s.Toolchain, text(parseToolchain)),
		"warm":        into(&s.Warm, between(0, maxSandboxes)),
		"concurrency": into(&s.Concurrency, between(1, maxSandboxes)),
		"queue":       into(&s.Queue, between(0, maxSandboxes)),
		"sandboxes":   into(&s.Sandboxes, between(0, maxSandboxes)),
		"idle_time":   into(&s.IdleTime, text(ParseDuration)),
		"reject":      into(&s.Reject, list(ground)),
		"model":       into(&s.Model, readModel),
		"languages":   each(d.readLanguage),
		"memory":      into(&s.Memory, size(d.node.Size.Memory)),
		"templates":   each(d.readTemplate),
		"image_size":  into(&s.ImageSize, size(0)),
		"image_files": into(&s.ImageFiles, between(1, math.MaxInt32)),
	}
}

func (d *draft) readSandbox(table *tomltree.Key) error {
	s := &d.sandbox
	d.sandboxFile = table.File()
	if err := table.Read(d.sandboxReaders()); err != nil {
		return err
	}
	if slices.Contains(s.Reject, MaliciousSource) && s.Model.URL == "" {
		return table.Errorf("to reject what is %q, a model must say so: add [sandbox.model]", MaliciousSource)
	}
	owners := map[string]string{}
	for _, name := range sortedKeys(s.Languages) {
		for _, extension := range s.Languages[name].Extensions {
			if other, isTaken := owners[extension]; isTaken && other != name {
				return table.Errorf("the languages %s and %s both have the extension %s", other, name, extension)
			}
			owners[extension] = name
		}
	}
	return nil
}

func parseToolchain(text string) (string, error) {
	if path.Clean(text) == "/" {
		return "/", nil
	}
	return parseHostPath(text)
}

func (m *Model) readers() tomltree.Readers {
	return tomltree.Readers{
		"url":        into(&m.URL, anyText),
		"model":      into(&m.Name, anyText),
		"key_file":   into(&m.KeyFile, text(parseTokenFile)),
		"timeout":    into(&m.Timeout, text(ParseDuration)),
		"plain_json": into(&m.PlainJSON, boolean),
	}
}

// read returns the model's URL. The error for an incomplete table begins with needs.
func (m *Model) read(table *tomltree.Key, needs string) (*url.URL, error) {
	if err := table.Read(m.readers()); err != nil {
		return nil, err
	}
	base, err := url.Parse(m.URL)
	if err != nil || defaultPorts[base.Scheme] == "" || base.Host == "" || base.User != nil || m.Name == "" {
		const format = `%s a model and a url, such as "http://127.0.0.1:11434/v1"; a key goes in key_file`
		return nil, table.Errorf(format, needs)
	}
	return base, nil
}

func readModel(table *tomltree.Key) (Model, error) {
	model := Model{Timeout: defaultModelTimeout}
	_, err := model.read(table, "needs")
	return model, err
}
