package rootfile

import (
	"hardened/internal/layout"
	"hardened/policy"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestOwnFilesHaveTheProgramsTheConfigAndItsSecrets(t *testing.T) {
	const withSecret = `sandbox.model = { url = "https://model.example/v1", model = "m", key_file = "/usr/share/key" }`
	config, err := ParseConfig([]policy.File{
		{Name: "/usr/share/x/config.toml"},
		{Name: "/usr/share/x/conf.d/a.toml", Content: []byte(withSecret)},
	}, policy.Node{})
	if err != nil {
		t.Fatal(err)
	}
	program, _ := os.Executable()
	for _, want := range []string{
		program, filepath.Join(filepath.Dir(program), layout.MonitorProgram), layout.RecordsDir,
		"/usr/share/x/config.toml", "/usr/share/x/conf.d", "/usr/share/x/conf.d/a.toml", "/usr/share/key",
	} {
		if !slices.Contains(config.OwnFiles, want) {
			t.Errorf("%s is not among %q", want, config.OwnFiles)
		}
	}
}
