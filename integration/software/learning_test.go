//go:build lane

package software

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/syscalls"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	dockerseccomp "github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/pelletier/go-toml/v2"
)

const arch = syscalls.Arch(runtime.GOARCH)

func countCalls(isAllowed func(name string) bool) (count int) {
	for _, name := range arch.All() {
		if isAllowed(name) {
			count++
		}
	}
	return count
}

func callsOfDocker(t *testing.T) int {
	filter := check.Must(dockerseccomp.GetDefaultProfile(rig.NewSpec(root)))(t)
	return countCalls(func(name string) bool {
		return slices.ContainsFunc(filter.Syscalls, func(rule specs.LinuxSyscall) bool {
			return rule.Action == specs.ActAllow && slices.Contains(rule.Names, name)
		})
	})
}

func callsOf(t *testing.T, learned string) int {
	var file struct {
		Profiles map[string]struct{ Syscalls []string }
	}
	check.NoError(t, toml.Unmarshal([]byte(learned), &file))
	return countCalls(func(name string) bool {
		return syscalls.IsAllowed(name) && !syscalls.IsLeftOut(name, file.Profiles["learned"].Syscalls, nil)
	})
}

func TestLearnedProfiles(t *testing.T) {
	for _, w := range slices.Concat(services, programs) {
		if !slices.Contains([]string{"nginx", "postgresql", "python", "gcc"}, w.name) {
			continue
		}
		t.Run(w.name, func(t *testing.T) {
			do := workload.run
			if slices.Contains(services, w) {
				do = workload.serve
			}
			check.NodeConfig(t, `default_profile = "learn"`)
			trial, result := do(w, t, "hardened")
			check.Prints(t, result, w.want)
			baseline := t.TempDir() + "/baseline.json"
			learned := check.OK(t, rig.Run(rig.Hardened, "learn", "--name", "learned", "--baseline", baseline, trial))
			ours, dockers := callsOf(t, learned), callsOfDocker(t)
			t.Logf("%d calls against Docker's %d, and a baseline of %d bytes:\n%s", ours, dockers, len(check.Must(os.ReadFile(baseline))(t)), learned)
			check.Equal(t, "it has a budget of time", strings.Contains(learned, "wall_time"), slices.Contains(programs, w))
			if 2*ours > dockers {
				t.Error("that is more than half")
			}
			check.NodeConfig(t, "default_profile = 'learned'\n"+learned)
			for range 10 {
				name, result := do(w, t, "hardened")
				check.Prints(t, result, w.want)
				report := check.Verdict(t, name, record.Exited)
				if len(report.Indicators) > 0 || slices.ContainsFunc(report.Denials, func(d record.Denial) bool { return !strings.Contains(d.What, "__pycache__") }) {
					t.Errorf("indicators %v, denials %v", report.Indicators, report.Denials)
				}
			}
			for deed, outcome := range map[string]string{"/usr/bin/seq 1": "Permission denied", "printf 1 >/opt/note && printf 1": "Read-only file system"} {
				try := func(runtime string) rig.Result {
					return rig.Run("docker", "run", "--rm", "--runtime", runtime, w.image.name, "sh", "-c", deed)
				}
				check.Prints(t, try("runc"), "1")
				check.Fails(t, try("hardened"), outcome)
			}
		})
	}
}
