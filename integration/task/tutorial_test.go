package task

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A private host has no systemd, and its tests are root. The reload is over when dockerd lists the runtime.
const tutorialShell = `exec 2>&1
sudo() { "$@"; }
systemctl() { kill -HUP "$(cat /run/docker.pid)"; for try in $(seq 100); do docker info | grep -q hardened-fetch && return; sleep 0.1; done; }
`

func TestDockerFollowsTheTutorial(t *testing.T) {
	check.NoError(t, dockerd())
	check.OK(t, rig.Run("docker", "tag", rig.Image, "busybox"))
	fixture.Outside.SetName("example.com", rig.Server4)
	t.Cleanup(func() {
		rig.Run("docker", "rm", "--force", "first", "trial")
		check.NoError(t, os.RemoveAll(filepath.Join(layout.ConfigDir, "conf.d")))
	})
	page := string(check.Must(os.ReadFile(filepath.Join(rig.Repository, "docs/learning.md")))(t))
	const separator = "=== next command"
	script, shown := fmt.Sprintf("PATH=%s:$PATH\n%s", filepath.Dir(rig.Hardened), tutorialShell), []string{}
	for _, block := range regexp.MustCompile("(?s)```console(.*?)\n```").FindAllStringSubmatch(page, -1) {
		for _, step := range strings.Split(block[1], "\n$ ")[1:] {
			command, output, _ := strings.Cut(step, "\n")
			script, shown = fmt.Sprintf("%s\necho '%s'\n%s", script, separator, command), append(shown, output)
		}
	}
	printed := strings.Split(rig.Run("sh", "-c", script).Stdout, separator)[1:]
	if len(printed) != len(shown) || len(shown) == 0 {
		t.Fatalf("%d of %d commands ran: %q", len(printed), len(shown), printed)
	}
	for i, output := range shown {
		if pattern := "(?s)" + strings.ReplaceAll(regexp.QuoteMeta(output), `\.\.\.`, ".*"); !regexp.MustCompile(pattern).MatchString(printed[i]) {
			t.Errorf("command %d printed:%s\nand the page shows:\n%s", i+1, printed[i], output)
		}
	}
}
