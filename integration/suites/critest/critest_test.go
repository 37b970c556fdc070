//go:build lane

// Package critest runs cri-tools' critest against containerd, with runc and with us.
package critest

import (
	"encoding/json"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/integration/suites/internal/compare"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	rig.Enter("rig", "critest")
	os.Exit(m.Run())
}

func TestCritest(t *testing.T) {
	root, layer := makeRoot(t)
	containerd := check.Must(rig.StartContainerd(root, startRegistry(t, layer)))(t)
	check.NoError(t, containerd.Register())
	compare.Suite{Run: runCritest, Refusals: refusals}.Test(t)
}

// spec is the part of Ginkgo's report on one spec that matters here.
type spec struct {
	ContainerHierarchyTexts           []string
	LeafNodeType, LeafNodeText, State string
	Failure                           struct{ Message string }
}

func runCritest(t *testing.T, runtime string) compare.Results {
	const socket = "unix://" + rig.ContainerdSocket
	report := filepath.Join(t.TempDir(), "report.json")
	// Not through rig.Run, whose patience is shorter than the suite.
	output, err := exec.CommandContext(t.Context(), rig.Built("suites/critest"),
		"--runtime-endpoint", socket, "--image-endpoint", socket, "--runtime-handler", filepath.Base(runtime),
		"--ginkgo.json-report", report, "--ginkgo.seed", "1", "--ginkgo.no-color").CombinedOutput()
	content, _ := os.ReadFile(report)
	var suites []struct{ SpecReports []spec }
	if json.Unmarshal(content, &suites) != nil || len(suites) != 1 {
		t.Fatalf("critest left no report: %v\n%s", err, output)
	}
	results := compare.Results{}
	for _, s := range suites[0].SpecReports {
		if s.LeafNodeType == "It" && s.State != "skipped" {
			name := strings.Join(append(s.ContainerHierarchyTexts, s.LeafNodeText), " / ")
			results[name] = compare.Outcome{Passed: s.State == "passed", Detail: s.Failure.Message}
		}
	}
	return results
}
