//go:build lane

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

[sandbox]
profiles = ["agent-gvisor", "small"]
warm = 0
`

func TestCode(t *testing.T) {
	service := serve(t, codeConfig)
	for _, profile := range []string{"workspace", "agent-gvisor"} {
		for _, name := range []string{"code", "code_life"} {
			t.Run(name+" under "+profile, func(t *testing.T) {
				runScript(t, service, name+".test.js", "PROFILE="+profile)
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
