package integration

import (
	"hardened/integration/internal/check"
	"hardened/internal/layout"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"golang.org/x/sys/unix"
)

// mounted mounts something on a new folder, which is alone in its parent.
func mounted(t *testing.T, source, kind string, flags uintptr, options string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "mounted")
	check.NoError(t, os.Mkdir(dir, 0o755))
	check.NoError(t, unix.Mount(source, dir, kind, flags, options))
	t.Cleanup(func() { check.NoError(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return dir
}

func TestAMountOnTheHostDisguisesNothing(t *testing.T) {
	start(t, probe("wait")) // for the runtime's own folders
	check.NoError(t, os.MkdirAll("/etc/cron.d", 0o755))
	ownFolder, nested := mounted(t, layout.FilterCache, "", unix.MS_BIND, ""), t.TempDir()
	check.NoError(t, outside.Do(func() error {
		engine, err := net.Listen("unix", nested+"/docker.sock")
		t.Cleanup(func() { _ = engine.Close() })
		return err
	}))
	for source, want := range map[string]string{
		ownFolder:               "hardened's own files",
		filepath.Dir(ownFolder): "hardened's own files",
		mounted(t, "/etc/cron.d", "", unix.MS_BIND, ""):                                    "change the host's /etc",
		mounted(t, "overlay", "overlay", 0, "lowerdir="+layout.RecordsDir+":"+t.TempDir()): "hardened's own files",
		nested:     "the engine's socket",
		"/dev/pts": "the host's processes",
	} {
		check.OK(t, control(t, binding(shell("true"), source, "/root")))
		result, _ := run(t, binding(shell("true"), source, "/root"))
		check.Fails(t, result, "refused a mount of "+source, want)
	}
	result, _ := run(t, binding(shell("echo fine"), mounted(t, t.TempDir(), "", unix.MS_BIND, ""), "/root"))
	check.Prints(t, result, "fine")
}

func TestARefusedMountNamesWhatTheNodeHas(t *testing.T) {
	check.NoError(t, os.MkdirAll("/opt/nri", 0o755))
	result, _ := run(t, binding(shell("true"), "/opt", "/root"))
	check.Fails(t, result, "refused a mount of /opt")
	check.Must(os.Stat(regexp.MustCompile(`/opt/\w+`).FindString(result.Stderr)))(t)
}

func TestADeviceNodeThatComesWithAFolderStaysClosed(t *testing.T) {
	dir := mounted(t, "tmpfs", "tmpfs", 0, "")
	check.NoError(t, unix.Mknod(dir+"/tun", unix.S_IFCHR|0o666, int(unix.Mkdev(10, 200))))
	const script = "(: </root/tun) 2>&1 | grep -c 'not permitted'; true"
	check.Prints(t, control(t, binding(shell(script), dir, "/root")), "0")
	result, _ := run(t, binding(shell(script), dir, "/root"))
	check.Prints(t, result, "1")
	result, _ = run(t, binding(shell("true"), dir+"/tun", "/tmp/tun"))
	check.Fails(t, result, "a mount of the device", "c 10:200")
}
