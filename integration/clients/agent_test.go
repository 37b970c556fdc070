//go:build lane

package clients

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const agentConfig = `selectable = ["agent"]
[profiles.agent]
network = { allow = ["www.example", "api.example"], roots = ["` + rig.WebRoot + `"] }
credentials = [{ env = "API_TOKEN", file = %q, hosts = ["api.example"] }]
`

const agentScopes = `
[profiles.agent.tools.clone]
programs = ["/usr/bin/git", "/usr/lib/git-core/**"]
allow = ["www.example"]
arguments = [{ one_of = ["clone"] }, { pattern = 'https://www\.example/.*' }, { under = "/srv" }]
[profiles.agent.tools.install]
programs = ["/usr/bin/pip", "/usr/bin/python3"]
allow = ["www.example"]
[profiles.agent.tools.test]
programs = ["/usr/bin/pytest", "/usr/bin/python3"]
writable = ["/srv", "/tmp"]
allow = []
[profiles.agent.tools.call]
programs = ["/usr/bin/curl"]
allow = ["api.example"]
`

// runAgentsJob returns the container, and a way to run a command there with no shell.
func runAgentsJob(t *testing.T, moreConfig string) (container, func(string) rig.Result) {
	t.Helper()
	check.NoError(t, startDocker())
	key := filepath.Join(t.TempDir(), "key")
	check.NoError(t, os.WriteFile(key, []byte(realKey), 0o600))
	check.NodeConfig(t, fmt.Sprintf(agentConfig, key)+moreConfig)
	c := dockerRun(t, "hardened-agent", "--env PYTHONPATH=/srv/packages", "echo $API_TOKEN; "+idleScript)
	run := func(command string) rig.Result {
		return rig.Run("docker", append([]string{"exec", c.name}, strings.Fields(command)...)...)
	}
	check.Eventually(t, "hardened-", func() string { return rig.Run("docker", "logs", c.name).Stdout })

	check.OK(t, run("git clone https://www.example/git/project.git /srv/work"))
	check.Contains(t, check.OK(t, run("pip install --index-url https://www.example/simple --target /srv/packages greeter")), "Successfully installed greeter-1")
	check.Contains(t, check.OK(t, run("pytest /srv/work")), "1 passed")
	check.Prints(t, run("curl --silent --fail --oauth2-bearer "+rig.Run("docker", "logs", c.name).Stdout+" https://api.example/hello"), "hello")
	report := check.Verdict(t, c.name, record.Running)
	check.Equal(t, "profile", report.Profile, "agent")
	check.Equal(t, "risk", report.Risk, record.LowRisk)
	return c, run
}

func TestAnAgentsJob(t *testing.T) {
	const reachingOut = `import subprocess, urllib.request
def test_git(): subprocess.run(["git", "--version"], check=True)
def test_index(): urllib.request.urlopen("https://www.example/hello")
`
	for scopes, want := range map[string][]string{"": {"2 passed"}, agentScopes: {"2 failed", "Permission denied: 'git'", "Name or service not known"}} {
		c, run := runAgentsJob(t, scopes)
		file := filepath.Join(t.TempDir(), "test_out.py")
		check.NoError(t, os.WriteFile(file, []byte(reachingOut), 0o644))
		check.OK(t, rig.Run("docker", "cp", file, c.name+":/srv/work"))
		check.Contains(t, run("pytest /srv/work/test_out.py").Stdout, want...)
	}
}
