package policy

import (
	"encoding/json"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/authoring/explain"
	"hardened/internal/layout"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func explained(t *testing.T, bundle string) explain.Outcome {
	var answer struct{ Containers []explain.Outcome }
	check.NoError(t, json.Unmarshal([]byte(hardened("policy", "explain", bundle, "--json").Stdout), &answer))
	return answer.Containers[0]
}

func TestExplainForetellsWhatCreateRecords(t *testing.T) {
	check.NodeConfig(t, "default_profile = 'compile'")
	spec, id := rig.NewSpec(fixture.Root, "true"), check.UniqueName("c")
	outcome := explained(t, bundleOf(t, spec))
	check.OK(t, hardened("run", "--bundle", bundleOf(t, spec), id))
	changes := check.Verdict(t, id, record.Exited).Changes
	reasons := 0
	for _, difference := range outcome.Differences {
		for _, reason := range difference.Reasons {
			check.Equal(t, reason.What+" is on record", slices.Contains(changes, reason), true)
			reasons++
		}
	}
	check.Equal(t, "changes", reasons, max(len(changes), 1))

	spec.Mounts = append(spec.Mounts, specs.Mount{Source: "/proc/self/root/usr", Destination: "/root", Options: []string{"bind"}})
	check.Fails(t, hardened("run", "--bundle", bundleOf(t, spec), check.UniqueName("c")), explained(t, bundleOf(t, spec)).Refusal.Error())
}

func TestNoCommandNeedsRoot(t *testing.T) {
	dir := check.Must(os.MkdirTemp("", "checkout"))(t)
	check.NoError(t, rig.CopyProgram(filepath.Join(filepath.Dir(rig.Hardened), layout.PolicyProgram), dir+"/"+layout.PolicyProgram))
	check.NoError(t, rig.CopyProgram(rig.Hardened, dir+"/hardened"))
	check.OK(t, rig.Run("cp", "-r", rig.Repository+"/examples/ci/.", bundleOf(t, rig.NewSpec(fixture.Root, "true"))+"/.", dir))
	check.OK(t, rig.Run("chown", "-R", "65534", dir))
	for want, args := range map[string][]string{"valid": {"check"}, " 0 failed": {"test", "cases.toml"}, "+ memory 512MiB": {"explain", "."}} {
		cmd := exec.Command(dir+"/hardened", append([]string{"--config", "profile.toml", "policy"}, args...)...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		check.Contains(t, check.OK(t, rig.RunCmd(cmd)), want)
	}
}
