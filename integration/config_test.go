package integration

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

func TestABadConfigStopsCreate(t *testing.T) {
	for want, spoil := range map[string]func(path string) error{
		`config.toml:3: profiles.default.limits.memroy: unknown key; the nearest valid key is "memory"`: func(path string) error {
			return os.WriteFile(path, []byte("\n[profiles.default.limits]\nmemroy = '1g'"), 0)
		},
		"writable by others than root (mode 0664)": func(path string) error { return os.Chmod(path, 0o664) },
		"writable by others than root (mode 0777)": func(path string) error { return os.Chmod(filepath.Dir(path), 0o777) },
		"belongs to user 1000":                     func(path string) error { return os.Chown(path, 1000, 0) },
		"the config file is missing":               os.Remove,
		"not a regular file": func(path string) error {
			_ = os.Remove(path)
			return unix.Mkfifo(path, 0o644)
		},
	} {
		t.Run(want, func(t *testing.T) {
			flags := config(t, "")
			result, _ := run(t, shell("echo ran"), flags...)
			check.Prints(t, result, "ran")
			check.NoError(t, spoil(flags[1]))
			result, id := run(t, shell("echo ran"), flags...)
			check.Fails(t, result, want)
			check.Contains(t, check.Verdict(t, id, record.Refused).Reason, want)
		})
	}
}

func TestABrokenLinkIsNotTakenForNoConfig(t *testing.T) {
	check.NodeConfig(t, "")
	check.NoError(t, os.Remove(layout.ConfigFile))
	result, _ := run(t, rig.WithoutSudo(shell("echo ran")))
	check.Prints(t, result, "ran")
	check.NoError(t, os.Symlink("/nowhere", layout.ConfigFile))
	defer os.Remove(layout.ConfigFile)
	result, _ = run(t, shell("echo ran"))
	check.Fails(t, result, "the config file is missing")
}

func TestAnEnginesSocketIsFoundOutsideItsUsualPlace(t *testing.T) {
	dir := check.Must(os.MkdirTemp("/run", "elsewhere"))(t)
	result, _ := run(t, binding(shell("echo ran"), dir, "/tmp"))
	check.Prints(t, result, "ran")
	listener := check.Must(net.Listen("unix", dir+"/docker.sock"))(t)
	defer listener.Close()
	result, _ = run(t, binding(shell("echo ran"), dir, "/tmp"))
	check.Fails(t, result, "the engine's socket "+dir)
}

func TestAPathSwappedDuringCreateIsCaught(t *testing.T) {
	// A hook stands in for the race, and has the same effect: another folder is where the checked one should be.
	checked, other := t.TempDir(), openDir(t)
	spec := binding(shell("echo ran"), checked, "/root")
	spec.Hooks = &specs.Hooks{CreateContainer: []specs.Hook{
		{Path: "/bin/busybox", Args: []string{"umount", root + "/root"}},
		{Path: "/bin/busybox", Args: []string{"mount", "--bind", other, root + "/root"}},
	}}
	check.Prints(t, control(t, spec), "ran")
	result, _ := run(t, spec)
	check.Fails(t, result, "the path changed while the container was being created")

	// One mount that hides another is not that.
	result, _ = run(t, binding(binding(shell("echo ran"), checked, "/tmp/a/b"), other, "/tmp/a"))
	check.Prints(t, result, "ran")
}

func TestReadOnlySystemMountsAreReadOnlyThroughout(t *testing.T) {
	dir := "/etc/" + check.UniqueName("system")
	check.NoError(t, os.MkdirAll(dir+"/below", 0o755))
	check.NoError(t, unix.Mount("tmpfs", dir+"/below", "tmpfs", 0, ""))
	t.Cleanup(func() { check.NoError(t, unix.Unmount(dir+"/below", unix.MNT_DETACH)) })
	spec := binding(shell("touch /root/below/file && echo written"), dir, "/root", "ro")
	check.Prints(t, control(t, spec), "written")
	result, _ := run(t, spec)
	check.Fails(t, result, "Read-only file system")
}

func TestBadBundlesAreNamed(t *testing.T) {
	for content, want := range map[string]string{
		"{\n\"root\": 5}":              "config.json:2:",
		"{":                            "unexpected end",
		"{}":                           "root must be specified",
		`{"root":{"path":"."}}`:        "process property must not be empty",
		fmt.Sprintf("%5000000s", "{}"): "larger than",
	} {
		dir := t.TempDir()
		check.NoError(t, os.WriteFile(dir+"/config.json", []byte(content), 0o644))
		check.Fails(t, hardened("create", "-b", dir, "bad"), want)
	}
	check.Fails(t, hardened("create", "-b", bundleOf(t, shell("true")), "../escape"), "invalid container ID")
	result, _ := run(t, rig.NewSpec("/", "true"))
	check.Fails(t, result, "the host's root")
}

func TestOnlyKubernetesPlacesAContainerInANamespace(t *testing.T) {
	flags, spec := config(t, "namespaces.trusted.default_profile = 'debug'"), probe("call ptrace -1")
	spec.Annotations = map[string]string{"io.kubernetes.cri.sandbox-namespace": "trusted"}
	result, _ := run(t, spec, flags...)
	check.Fails(t, result, "only Kubernetes")
	check.Prints(t, rig.Run(rig.Hardened, append(flags, "--root", t.TempDir()+"/k8s.io", "run", "--bundle", bundleOf(t, spec), check.UniqueName("pod"))...), "ESRCH")
}
