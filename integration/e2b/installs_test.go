//go:build lane && agent

package e2b

import "testing"

func TestInstalls(t *testing.T) {
	service := serve(t, codeConfig)
	for _, profile := range []string{"workspace", "agent-gvisor"} {
		t.Run(profile, func(t *testing.T) { runScript(t, service, "installs.test.js", "PROFILE="+profile) })
	}
}

func TestAKernelWhoseGvisorDies(t *testing.T) {
	service := serve(t, "profiles.agent-gvisor.limits.memory = \"512MiB\"\nsandbox.profiles = [\"agent-gvisor\"]")
	runScript(t, service, "code_gvisor.test.js")
}
