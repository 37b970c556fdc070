package draft

import (
	"errors"
	"fmt"
	"hardened/internal/node/configfiles"
	"io/fs"
	"os"
	"path/filepath"
)

// The names of a draft's files.
const (
	ProfileFile = "profile.toml"
	CasesFile   = "cases.toml"
)

// CheckFolder refuses a folder in which a draft would take effect, or replace a file.
func CheckFolder(dir, config string) error {
	dropIns := configfiles.DropInFolder(config)
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	ours, _ := os.Stat(dir)
	theirs, _ := os.Stat(dropIns)
	resolved, _ := filepath.EvalSymlinks(absolute)
	name := filepath.Base(dropIns)
	if filepath.Base(absolute) == name || filepath.Base(resolved) == name || os.SameFile(ours, theirs) {
		return fmt.Errorf("%s is a folder of drop-ins, and compile installs nothing; "+
			"save the draft elsewhere, and review it", dir)
	}
	for _, name := range []string{ProfileFile, CasesFile} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s exists; remove it first", filepath.Join(dir, name))
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Save writes a draft's two files into a folder, which it makes if need be.
func (d *Draft) Save(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return errors.Join(create(dir, ProfileFile, d.Profile), create(dir, CasesFile, d.Cases))
}

func create(dir, name, text string) error {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
