package configfiles

import (
	"errors"
	"fmt"
	"hardened/policy"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func anyOwner(string) error { return nil }

// configWith makes a config file with these drop-ins, each of which holds its own name.
func configWith(t *testing.T, dropIns ...string) string {
	config := filepath.Join(t.TempDir(), "config.toml")
	err := errors.Join(os.WriteFile(config, []byte("config"), 0o644), os.Mkdir(DropInFolder(config), 0o755))
	for _, name := range dropIns {
		err = errors.Join(err, os.WriteFile(filepath.Join(DropInFolder(config), name), []byte(name), 0o644))
	}
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestDropInsComeInNameOrderWithoutLeftovers(t *testing.T) {
	config := configWith(t, "b.toml", "c.TOML", "10.toml", "b.toml~", "#b.toml#",
		".#b.toml", ".b.toml.swp", "b.toml.dpkg-old", "README")
	for _, want := range []string{"config,10.toml,b.toml,c.TOML,", ",10.toml,b.toml,c.TOML,"} {
		files, err := Read(config, true, anyOwner)
		got := ""
		for _, file := range files {
			got += string(file.Content) + ","
		}
		if err != nil || got != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
		_ = os.Remove(config)
	}
}

func TestWhatCannotBeReadIsNotPassedOver(t *testing.T) {
	for want, spoil := range map[string]func(folder string) error{
		"a.toml: the config file is missing": func(folder string) error {
			return os.Symlink("nowhere", folder+"/a.toml")
		},
		"a.toml: the config is not a regular file": func(folder string) error {
			return os.Mkdir(folder+"/a.toml", 0o755)
		},
		"conf.d: not a folder": func(folder string) error {
			return errors.Join(os.Remove(folder), os.Symlink("nowhere", folder))
		},
		"conf.d: more than 256 drop-ins": func(folder string) (err error) {
			for i := range maxDropIns + 1 {
				err = errors.Join(err, os.WriteFile(fmt.Sprintf("%s/%d.toml", folder, i), nil, 0o644))
			}
			return err
		},
	} {
		config := configWith(t)
		if err := spoil(DropInFolder(config)); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(config, false, anyOwner); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestReadingStopsAtTheLimit(t *testing.T) {
	config := configWith(t, "a.toml", "b.toml")
	if err := os.Truncate(DropInFolder(config)+"/a.toml", 1<<32); err != nil {
		t.Fatal(err)
	}
	files, err := Read(config, false, anyOwner)
	if err == nil {
		_, err = policy.ParseConfigFiles(files, policy.Node{})
	}
	if err == nil || !strings.Contains(err.Error(), "a.toml: with this file") ||
		len(files[1].Content) > policy.MaxConfigSize {
		t.Errorf("got %v", err)
	}
}
