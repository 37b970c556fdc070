package install

import (
	"maps"
	"strings"
	"testing"
)

func TestUninstallNamesTheFileThatMakesUsTheDefault(t *testing.T) {
	const (
		first, second = "/etc/containerd/a.toml", "/etc/containerd/b.toml"
		cri           = "[plugins.'io.containerd.cri.v1.runtime'.containerd]\n"
		ours          = cri + "default_runtime_name = 'hardened'\n"
	)
	for _, c := range []struct{ main, first, second, want string }{
		{ours, "", "", containerdTOML},
		{"", ours, cri + "snapshotter = 'native'\n", first},
		{cri + "default_runtime_name = 'runc'\n", ours, "", first},
		{ours, ours, ours, second},
	} {
		o := machine(t, "containerd", map[string]string{
			containerdTOML: "version = 3\nimports = ['a.toml', 'b.toml']\n" + c.main,
			first:          "version = 3\n" + c.first,
			second:         "version = 3\n" + c.second,
		})
		do(t, Install, o)
		before := filesOf(o)
		_, err := Uninstall(o)
		if err == nil || !strings.Contains(err.Error(), c.want+`: "hardened" is the default_runtime_name;`) {
			t.Errorf("want %s named, got %v", c.want, err)
		}
		if !maps.Equal(filesOf(o), before) {
			t.Errorf("the files have changed: %v", filesOf(o))
		}
	}
}
