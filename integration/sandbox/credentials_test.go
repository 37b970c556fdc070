package sandbox

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"testing"
)

func TestASandboxWithACredentialStartsBesideAJDK(t *testing.T) {
	system := t.TempDir()
	check.NoError(t, rig.MakeRoot(filepath.Join(system, "usr"), true))
	check.NoError(t, os.Symlink("usr/bin", filepath.Join(system, "bin")))
	security := filepath.Join(system, "usr/lib/jvm/java-17-openjdk/lib/security")
	check.NoError(t, os.MkdirAll(security, 0o755))
	check.NoError(t, os.Symlink("/etc/ssl/certs/java/cacerts", security+"/cacerts"))
	check.NoError(t, os.WriteFile(security+"/default.policy", []byte("grant\n"), 0o644))
	config := writeConfig(t, fmt.Sprintf(`sandbox = { toolchain = %q, profiles = ["judge", "keyed"] }
		[profiles.keyed]
		extends = "judge"
		network = { mode = "allowlist", allow = ["api.example"] }
		credentials = [{ env = "API_TOKEN", file = %q, hosts = ["api.example"] }]`,
		system, save(t, "key", "the-real-key")))
	const script = `cd /usr/lib/jvm/*/lib/security; read line <default.policy
		test -s cacerts && echo $line ${API_TOKEN%-*}`
	result := rig.Run(rig.Hardened, "--config", config, "sandbox", "run", "--profile", "keyed", "--", "sh", "-c", script)
	check.Prints(t, result, "grant hardened")
}
