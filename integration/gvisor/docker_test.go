package gvisor

import (
	"crypto/rand"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

var dockerd = sync.OnceValue(func() error {
	_ = os.Remove(layout.ConfigFile) // so that install writes the starter config, and gives its profiles their names
	if _, err := rig.StartDocker(); err != nil {
		return err
	}
	return rig.ImportImage(fixture.Root, rig.Image)
})

// dockerRun returns the container's name. The options are split at spaces.
func dockerRun(t *testing.T, runtime, options string, command ...string) (string, rig.Result) {
	t.Helper()
	name := check.UniqueName("docker")
	return name, rig.Run("docker", slices.Concat([]string{"run", "--rm", "--name", name, "--runtime", runtime}, strings.Fields(options), []string{rig.Image}, command)...)
}

func underBothIsolations(t *testing.T, test func(t *testing.T)) {
	check.NoError(t, dockerd())
	t.Run("namespaces", test)
	t.Run("gvisor", func(t *testing.T) {
		check.UnderGvisor(t)
		test(t)
	})
}

func TestAgentGvisorIsChosenByItsRuntimeName(t *testing.T) {
	check.NoError(t, dockerd())
	_, ours := dockerRun(t, "hardened-agent", "", "uname", "-r")
	check.Prints(t, ours, rig.Run("uname", "-r").Stdout)
	name, theirs := dockerRun(t, "hardened-agent-gvisor", "--user nobody", "sh", "-c", "uname -r; grep MemTotal /proc/meminfo")
	if strings.Contains(check.OK(t, theirs), ours.Stdout) {
		t.Errorf("it ran on the host's kernel: %v", theirs)
	}
	check.Contains(t, theirs.Stdout, " 2097152 kB")
	check.Equal(t, "profile", check.Verdict(t, name, record.Exited).Profile, "agent-gvisor")
}

func TestFourProtectionsUnderBothIsolations(t *testing.T) {
	underBothIsolations(t, func(t *testing.T) {
		check.FourProtections(t, fixture.Outside, func(t *testing.T, runtime, script string) (string, string) {
			name, result := dockerRun(t, runtime, "--security-opt seccomp=unconfined", "sh", "-c", script)
			return name, result.Stdout + "\n" + result.Stderr
		})
	})
}

// The package task has the same hogs under namespaces.
func TestEachHogGetsItsVerdictUnderGvisor(t *testing.T) {
	check.NoError(t, dockerd())
	check.UnderGvisor(t)
	for _, hog := range check.Hogs {
		if hog.Name == "fork" {
			continue
		}
		hog, profile := hog.UnderGvisor()
		check.NodeConfig(t, "default_profile = 'tight'"+profile)
		name, result := dockerRun(t, "hardened", "", hog.Command...)
		hog.Check(t, name, result.Stdout+"\n"+result.Stderr)
	}
}

func TestTheCapOnTasksEndsGvisor(t *testing.T) {
	check.NoError(t, dockerd())
	check.UnderGvisor(t)
	check.NodeConfig(t, "profiles.default.limits = { tasks = 128, memory = '1GiB' }")
	name, result := dockerRun(t, "hardened", "", "probe", "breed", "130")
	check.Fails(t, result, "hardened: killed (policy_violation)")
	check.Contains(t, check.Verdict(t, name, record.PolicyViolation).Reason, "reached the cap of 128 tasks")

	check.NodeConfig(t, "profiles.default.limits = { tasks = 4096, memory = '1GiB' }")
	_, control := dockerRun(t, "hardened", "", "probe", "breed", "130")
	check.Prints(t, control, "130 ok")
}

func TestFilesystemModesUnderBothIsolations(t *testing.T) {
	const script = `for folder in /etc /tmp /var/tmp /dev/shm /volume /work; do touch $folder/file 2>/dev/null && echo -n "$folder "; done
		[ ! -f /tmp/file ] || { probe fill buffered /tmp/half 3; probe fill buffered /dev/shm/half 3; }`
	underBothIsolations(t, func(t *testing.T) {
		for profile, want := range map[string]string{
			"filesystem.mode = 'writable'":                                            "/etc /tmp /dev/shm /volume /work ok\nok",
			"filesystem.mode = 'read_only'":                                           "",
			"filesystem = { mode = 'read_only', writable = ['/work'] }":               "/work",
			"filesystem.mode = 'temp_only'\nprofiles.default.limits.scratch = '4MiB'": "/tmp /var/tmp /dev/shm ok\nENOSPC",
		} {
			check.NodeConfig(t, "profiles.default."+profile)
			_, result := dockerRun(t, "hardened", "--workdir /work -v "+t.TempDir()+":/volume", "sh", "-c", script)
			check.Prints(t, result, want)
		}
		check.NodeConfig(t, "profiles.default.filesystem.mode = 'blocked'")
		_, result := dockerRun(t, "hardened", "-v "+t.TempDir()+":/volume", "true")
		check.Fails(t, result, "refused a volume at /volume")
	})
}

func TestFurtherBudgetsUnderBothIsolations(t *testing.T) {
	underBothIsolations(t, func(t *testing.T) {
		check.NodeConfig(t, "profiles.default.limits = { disk_write = '16MiB', execs = 2 }\nprofiles.default.output.redact = ['key-[0-9]+']")
		name, result := dockerRun(t, "hardened", "--detach", "sleep", "600")
		check.OK(t, result)
		t.Cleanup(func() { rig.Run("docker", "rm", "--force", name) })
		check.Prints(t, rig.Run("docker", "exec", name, "sh", "-c", "echo key-123; probe fill fallocate /root/small 4"), "[redacted]\nok")
		check.OK(t, rig.Run("docker", "exec", name, "true"))
		check.Fails(t, rig.Run("docker", "exec", name, "true"), "limits.execs is 2")

		name, _ = dockerRun(t, "hardened", "", "probe", "fill", "fallocate", "/root/large", "64")
		check.Verdict(t, name, record.DiskExceeded)
	})
}

func TestNamesAndTheBrokerUnderBothIsolations(t *testing.T) {
	secret, file := rand.Text(), filepath.Join(t.TempDir(), "secret")
	check.NoError(t, os.WriteFile(file, []byte(secret), 0o600))
	const script = `fetch https://api.example/ "Bearer $API_TOKEN"; probe lookup other.example; probe connect tcp ` + rig.Server4 + `:7; echo $API_TOKEN`
	underBothIsolations(t, func(t *testing.T) {
		// With a restricted mode, the folder of the gate's certificate is sealed too.
		check.NodeConfig(t, fmt.Sprintf(`profiles.default.filesystem.mode = "temp_only"
			profiles.default.network = { allow = ["api.example"], roots = [%q] }
			profiles.default.credentials = [{ env = "API_TOKEN", file = %q, hosts = ["api.example"] }]`, rig.WebRoot, file))
		lastKey.Store("")
		name, result := dockerRun(t, "hardened", "-v "+rig.Built("fetch")+":/bin/fetch", "sh", "-c", script)
		check.Contains(t, check.OK(t, result), "hello from api.example\nNXDOMAIN\nEPERM\nhardened-")
		check.Equal(t, "the key that arrived", lastKey.Load(), any("Bearer "+secret))
		check.Equal(t, "the container has the key", strings.Contains(result.Stdout, secret), false)
		check.Contains(t, fmt.Sprint(check.Verdict(t, name, record.Exited).Denials), "other.example", rig.Server4+":7")
	})
}
