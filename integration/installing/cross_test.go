//go:build lane

package installing

import (
	"debug/elf"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"path/filepath"
	"slices"
	"testing"
)

func TestEachArchitectureHasStaticPrograms(t *testing.T) {
	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		dir := t.TempDir()
		check.Prints(t, rig.Run("dpkg-deb", "--field", debFor(arch), "Architecture"), arch)
		check.OK(t, rig.Run("dpkg-deb", "--extract", debFor(arch), dir))
		check.OK(t, rig.Run("tar", "-C", dir, "-xf", tarballFor(arch)))
		for _, name := range []string{"usr/bin/hardened", "usr/bin/hardenedd", "bin/hardened", "bin/hardenedd"} {
			program := check.Must(elf.Open(filepath.Join(dir, name)))(t)
			check.Equal(t, name+"'s machine", program.Machine, machine)
			check.Equal(t, name+" needs a loader", slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }), false)
			check.NoError(t, program.Close())
		}
	}
}
