package enginenames

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func TestEachEngineLeadsToItsName(t *testing.T) {
	top := t.TempDir()
	for path, content := range map[string]string{
		"docker/containers/id/config.v2.json":               `{"Name": "/from-docker"}`,
		"docker/containers/main/config.v2.json":             `{"Name": "/main"}`,
		"podman/overlay-containers/containers.json":         `[{"id":"other"},{"id":"id","names":["from-podman"]}]`,
		"transient/vfs-containers/volatile-containers.json": `[{"id": "id", "names": ["volatile"]}]`,
		"broken/overlay-containers/containers.json":         `[{"id": "id", "na`,
		"nerdctl/1935db59/names/default/from-nerdctl":       "id",
		"nerdctl/1935db59/names/default/other":              "other",
	} {
		path = filepath.Join(top, path)
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	rooted := func(path string) specs.Spec { return specs.Spec{Root: &specs.Root{Path: top + path}} }
	joining := specs.Spec{Mounts: []specs.Mount{{Source: top + "/docker/containers/main/hosts"}}}
	nerdctl := specs.Spec{Annotations: map[string]string{
		"nerdctl/name": "before-a-rename", "nerdctl/state-dir": top + "/nerdctl/1935db59/containers/default/id",
	}}
	for what, c := range map[string]struct {
		spec         specs.Spec
		bundle, want string
	}{
		"overlay2":            {rooted("/docker/overlay2/layer/merged"), "", "from-docker"},
		"containerd's images": {rooted("/docker/rootfs/overlayfs/id"), "", "from-docker"},
		"another's network":   {joining, "", "from-docker"},
		"Podman":              {specs.Spec{}, "/podman/overlay-containers/id/userdata", "from-podman"},
		"a transient store":   {specs.Spec{}, "/transient/vfs-containers/id/userdata", "volatile"},
		"a damaged store":     {specs.Spec{}, "/broken/overlay-containers/id/userdata", ""},
		"nerdctl":             {nerdctl, "", "from-nerdctl"},
		"no engine":           {rooted("/bundle/rootfs"), "/bundle", ""},
	} {
		store, name := Find("id", top+c.bundle, &c.spec)
		if name != c.want {
			t.Errorf("%s: got %q, want %q", what, name, c.want)
		}
		if name == "" {
			continue
		}
		records := t.TempDir()
		store.Remember(records)
		store.Remember(records)
		if known := Known(records); len(known) != 1 || known.Name("id") != name || known.Names()["id"] != name {
			t.Errorf("%s: %q have the names %q", what, known, known.Names())
		}
	}
}
