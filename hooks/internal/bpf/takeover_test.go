package bpf

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cilium/ebpf/btf"
)

func layoutOf(of btf.Type) string {
	switch known := btf.UnderlyingType(of).(type) {
	case *btf.Struct:
		var fields []string
		for _, field := range known.Members {
			if field.Name != "unused" {
				fields = append(fields, fmt.Sprint(field.Name, "@", field.Offset.Bytes(), layoutOf(field.Type)))
			}
		}
		return "{" + strings.Join(fields, " ") + "}"
	case *btf.Array:
		return fmt.Sprint("[", known.Nelems, "]", layoutOf(known.Type))
	}
	return ""
}

// A new release's programs use the maps of the running one. A map that must change needs a new name,
// and a way to fill it from the old.
func TestReleasedMapsKeepTheirLayout(t *testing.T) {
	spec, specErr := loadBpf()
	fixtures, err := filepath.Glob("testdata/maps-v*.txt")
	var known string
	for _, fixture := range fixtures {
		content, readErr := os.ReadFile(fixture)
		known += string(content)
		err = errors.Join(err, readErr)
	}
	if err := errors.Join(specErr, err); err != nil {
		t.Fatal(err)
	}
	for name, m := range spec.Maps {
		line := fmt.Sprintf("%s: %v %d, flags %d, key %d%s, value %d%s\n",
			name, m.Type, m.MaxEntries, m.Flags, m.KeySize, layoutOf(m.Key), m.ValueSize, layoutOf(m.Value))
		if !strings.HasPrefix(name, ".") && !strings.Contains(known, line) {
			t.Errorf("the fixture lacks: %s", line)
		}
	}
}
