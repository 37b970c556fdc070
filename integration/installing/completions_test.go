//go:build lane

package installing

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"slices"
	"strings"
	"testing"
)

// Each prints what a shell offers at the end of $LINE. Only fish can be asked that without a terminal.
var completers = map[string]string{
	"bash": `. /usr/share/bash-completion/completions/hardened; read -ra COMP_WORDS <<<"$LINE"
		COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _hardened; echo "${COMPREPLY[@]}"`,
	"zsh":  `autoload _hardened; compadd() { print -- ${@:2} }; words=(${=LINE}); CURRENT=$#words; _hardened`,
	"fish": `complete --do-complete $LINE`,
}

func TestEachShellCompletes(t *testing.T) {
	installDeb(t)
	t.Setenv("HOME", t.TempDir())
	for shell, script := range completers {
		for line, want := range map[string]string{
			"hardened w":                      "why",
			"hardened --cg":                   "--cgroup-manager",
			"hardened audit v":                "verify",
			"hardened --debug why job --j":    "--json",
			"hardened policy ch":              "check",
			"hardened policy check --st":      "--strict",
			"hardened sandbox se":             "serve",
			"hardened sandbox serve --li":     "--listen",
			"hardened install c":              "containerd",
			"hardened install -- docker --dr": "--dry-run",
		} {
			t.Setenv("LINE", line)
			if offered := strings.Fields(check.OK(t, rig.Run(shell, "-c", script))); !slices.Contains(offered, want) {
				t.Errorf("%s offers %q for %q, and not %q", shell, offered, line, want)
			}
		}
	}
	_, err := os.Stat("/etc/docker/daemon.json")
	check.Equal(t, "completing changed nothing", os.IsNotExist(err), true)
}
