package sandbox

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/sandbox"
	"testing"
)

func TestATightenedProfileHoldsForItsLanguages(t *testing.T) {
	s := newService(t, `
		[profiles.adversarial]
		limits = { memory = "32m", cpu_time = "1s" }
		[profiles.compile]
		ceilings = { memory = "64m", cpu_time = "1s" }
		[profiles.judge]
		ceilings = { memory = "64m", cpu_time = "1s" }
		[sandbox.languages.copied]
		source = "in"
		compile = ["cp", "in", "out"]
		artefacts = ["out"]
		run = ["cat", "out"]`)
	result := s.run(inShell("echo fine"))
	expectEqual(t, fmt.Sprint(result.Stdout, result.Limits.Memory>>20, result.Limits.CPUMS), "fine\n32 1000")

	result = s.run(inShell("dd if=/dev/zero of=/dev/null bs=48M count=1"))
	expectEqual(t, result.Verdict, record.MemoryExceeded)

	result = s.run(sandbox.RunRequest{Language: "copied", Source: "fine\n"})
	expectEqual(t, fmt.Sprint(result.Stdout, result.Limits.Memory>>20, result.Limits.CPUMS), "fine\n64 1000")
}
