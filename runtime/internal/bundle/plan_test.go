package bundle

import (
	"hardened/internal/jsonfile"
	"hardened/policy"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// These take an engine's bytes as far as policy's decision, on an imaginary host that has no links.

var node = policy.Node{
	Arch: "amd64", Size: policy.Limits{Memory: 16 << 30, MilliCPUs: 8000, Tasks: 32768, OpenFiles: 1 << 20},
	MaxOpenFiles: 1 << 20, MinOOMScore: -1000,
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func sample(t testing.TB) string { return string(must(os.ReadFile("testdata/config.json"))(t)) }

func nodeConfig(t testing.TB) *policy.Config {
	return must(policy.ParseConfig("config.toml", []byte(`selectable = ["compile"]
		profiles.default.network = { mode = "allowlist", may_request = ["*.example.org:443"] }`), node))(t)
}

func planBundle(config *policy.Config, content string) (*policy.Plan, error) {
	spec, err := decode("/srv/bundle", strings.NewReader(content))
	if err != nil {
		return nil, err
	}
	profile, err := config.Choose("", spec.Annotations)
	if err != nil {
		return nil, err
	}
	request := policy.Request{Spec: spec, Paths: map[string]policy.HostPath{}}
	for _, mount := range append([]specs.Mount{{Source: spec.Root.Path}}, spec.Mounts...) {
		request.Paths[mount.Source] = policy.HostPath{Resolved: path.Clean(mount.Source)}
	}
	return profile.Plan(request, node)
}

func planExec(terms policy.Terms, content string) (*specs.Process, error) {
	var process specs.Process
	if err := jsonfile.Decode("process", strings.NewReader(content), &process); err != nil {
		return nil, err
	}
	if err := CheckProcess(&process); err != nil {
		return nil, err
	}
	planned, _, err := terms.Exec(&process, nil, node)
	return planned, err
}

func planUpdate(terms policy.Terms, content string) (policy.Terms, error) {
	var resources specs.LinuxResources
	if err := jsonfile.Decode("update", strings.NewReader(content), &resources); err != nil {
		return terms, err
	}
	if err := CheckSize("the update", &resources); err != nil {
		return terms, err
	}
	next, _, err := terms.Update(&resources, node)
	return next, err
}

// sampleWith inserts something into the sample, after the first occurrence of a text.
func sampleWith(t testing.TB, after, inserted string) string {
	t.Helper()
	before, rest, found := strings.Cut(sample(t), after)
	if !found {
		t.Fatalf("the sample has no %s", after)
	}
	return before + after + inserted + rest
}
