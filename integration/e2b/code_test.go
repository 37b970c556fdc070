//go:build lane && agent

package e2b

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"testing"
)

const codeConfig = `
[profiles.small]
extends = "workspace"
limits = { memory = "512MiB" }

[profiles.small-gvisor]
extends = "agent-gvisor"
limits = { memory = "512MiB" }

# As in docs/lasting.md.
[[exceptions.agent-gvisor.sandbox]]
limits = { memory = "4GiB", wall_time = "24h", disk_write = "100GiB" }

[sandbox]
profiles = ["agent-gvisor", "small", "small-gvisor"]
warm = 0
`

func TestCode(t *testing.T) {
	check.NoError(t, rig.UseRunsc())
	service := serve(t, codeConfig)
	stop := restartOnRequest(t, service, func() { service.Stop() })
	for profile, names := range map[string][]string{
		"workspace":    {"code", "code_life", "code_ends"},
		"agent-gvisor": {"code", "code_life", "code_ends", "gvisor_memory"},
	} {
		for _, name := range names {
			t.Run(name+" under "+profile, func(t *testing.T) {
				runScript(t, service, name+".test.js", "PROFILE="+profile, "STOP_URL="+stop)
			})
		}
	}
	t.Run("limits", func(t *testing.T) { runScript(t, service, "code_limits.test.js") })
	run := func(script string, args ...string) rig.Result {
		script = `import { Sandbox } from "@e2b/code-interpreter";` + script
		return rig.RunCmd(node(service, append([]string{"--input-type=module", "--eval", script}, args...)...))
	}
	t.Run("out of memory", func(t *testing.T) {
		check.Contains(t, check.OK(t, run(`
			const sandbox = await Sandbox.create({ metadata: { "hardened.profile": "small" } });
			console.log((await sandbox.runCode("len(b'a' * 2**30)")).error.value);
			console.log((await sandbox.runCode("len(b'a' * 2**26)")).text);
			await sandbox.kill();`)), "runs out of memory", "67108864")
	})
	t.Run("across a kill of the service", func(t *testing.T) {
		id := check.OK(t, run(`
			const sandbox = await Sandbox.create();
			await sandbox.runCode("x = 6", { context: await sandbox.createCodeContext() });
			process.stdout.write(sandbox.sandboxId);`))
		service.Kill()
		check.NoError(t, service.StartAgain())
		check.Prints(t, run(`
			const sandbox = await Sandbox.connect(process.argv[1]);
			const context = (await sandbox.listCodeContexts()).at(-1);
			console.log((await sandbox.runCode("x * 7", { context })).text);
			await sandbox.kill();`, "--", id), "42")
	})
}
