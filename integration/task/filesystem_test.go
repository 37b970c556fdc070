package task

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"os"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// writableOf prints those of the folders in which a file can be made.
func writableOf(folders string) string {
	return "for dir in " + folders + "; do touch $dir/new 2>/dev/null && echo $dir; done; echo >/dev/null"
}

func TestFilesystemModes(t *testing.T) {
	for profile, want := range map[string]string{
		`filesystem.mode = "writable"`:  "/root /data /run /dev /dev/mqueue /tmp /dev/shm",
		`filesystem.mode = "temp_only"`: "/tmp /var/tmp /dev/shm",
		`filesystem.mode = "read_only"`: "",
		`filesystem = { mode = "read_only", writable = ["/data", "/root", "/made", "/run"] }`: "/root /made /data /run",
	} {
		j := shellJob(t, profile, writableOf("/root /made /data /run /dev /dev/mqueue /tmp /var/tmp /dev/shm"))
		volume := j.volume("/data")
		j.Mounts = append(j.Mounts, specs.Mount{Type: "tmpfs", Source: "tmpfs", Destination: "/run"})
		check.Equal(t, profile, strings.Join(strings.Fields(check.OK(t, j.run())), " "), want)
		for folder, onHost := range map[string]string{"/data": volume, "/root": j.file("root")} {
			_, err := os.Stat(onHost + "/new")
			check.Equal(t, profile+": the host has a file in "+folder, err == nil, strings.Contains(want, folder))
		}
	}
}

func TestTheCgroupFolderIsNoPlaceToWrite(t *testing.T) {
	check.Prints(t, shellJob(t, `filesystem.mode = "read_only"`, "test -d /sys/fs/cgroup && echo there; "+writableOf("/sys/fs/cgroup")).run(), "there")
}

func TestTempOnlyKeepsTheImagesTemporaryFiles(t *testing.T) {
	j := shellJob(t, `filesystem.mode = "temp_only"`, "cat input; cp /bin/probe . && ./probe sleep 0")
	j.Process.Cwd = "/tmp"
	check.NoError(t, os.WriteFile(j.file("tmp/input"), []byte("kept\n"), 0o644))
	check.Prints(t, j.run(), "kept\nok")
}

func TestBlockedRefusesVolumesButNotTheEnginesFiles(t *testing.T) {
	const profile = `filesystem.mode = "blocked"`
	for _, destination := range []string{"/data", "/etc/hosts"} {
		j := newJob(t, profile, "true")
		j.volume(destination)
		check.Fails(t, j.run(), "refused a volume at "+destination, `set mode = "temp_only"`)
	}
	j := shellJob(t, profile, "cat /etc/hosts; echo more >>/etc/hosts; "+writableOf("/root /tmp"))
	hosts := t.TempDir() + "/hosts"
	check.NoError(t, os.WriteFile(hosts, []byte("the engine's\n"), 0o644))
	j.Mounts = append(j.Mounts, specs.Mount{Source: hosts, Destination: "/etc/hosts", Options: []string{"bind"}})
	check.Contains(t, check.OK(t, j.run()), "the engine's\n", "Read-only file system\n/tmp")
}

func TestAnImageCannotChooseWhatIsWritable(t *testing.T) {
	j := newJob(t, `filesystem = { mode = "read_only", writable = ["/work"] }`, "true")
	check.NoError(t, os.Symlink("/etc", j.file("work")))
	check.Fails(t, j.run(), "refused the writable path /work", "a link")
}

func TestADeniedWriteIsExplained(t *testing.T) {
	j := shellJob(t, `filesystem.mode = "temp_only"`, "cd /bin; echo >../root/notes; echo >/tmp/fine; echo >/dev/stdout")
	report := j.ends(record.Exited)
	check.Equal(t, "denials", len(report.Denials), 1)
	check.Contains(t, j.denial(record.WriteDenial, "/root/notes").Hint, `to permit it, set writable = ["/root"] under [profiles.default.filesystem] in /`, "/config.toml")
	check.Equal(t, "risk", report.Risk, record.LowRisk)
}

func TestOnWriteKills(t *testing.T) {
	const profile = `filesystem = { mode = "read_only", on_write = "kill", writable = ["/out"] }`
	for script, file := range map[string]string{
		"echo >/root/new": "/root/new", "cd /etc; echo >>passwd": "/etc/passwd", "echo >/data/new": "/data/new", "echo >/tmp/new": "/tmp/new",
		"mkdir /new": "/new", "rm -f /etc/group": "/etc/group", "mv /etc/group /etc/other": "/etc/other", "chmod 600 /etc/passwd": "/etc/passwd",
		"ln -s a /root/link": "/root/link", "ln -s /etc/passwd /out/link; echo >/out/link": "/etc/passwd",
	} {
		j := shellJob(t, profile, script+"; sleep 60")
		j.volume("/data")
		report := j.ends(record.PolicyViolation, "tried to write to "+file+";")
		check.Equal(t, script, patterns(report), "privilege_escalation")
	}
	nearMiss := shellJob(t, profile, "cat /etc/passwd >/dev/null; echo fine >/dev/stdout; chmod 600 /dev/stdout; mkdir -p /etc /out/sub; rm -f /missing; echo >/out/sub/new; mv /out/sub /out/moved")
	check.Equal(t, "patterns", patterns(nearMiss.ends(record.Exited, "code 0")), "")
}

func TestTheGatesTrustStoreIsNoPlaceToWrite(t *testing.T) {
	const rule = `network = { allow = ["api.example.com"], rules = [{ hosts = ["api.example.com"], methods = ["GET"] }] }` + "\n"
	script := `grep -c BEGIN "$NODE_EXTRA_CA_CERTS"; ` + writableOf("/dev/hardened")
	check.Prints(t, shellJob(t, rule, script).run(), "1\n/dev/hardened")
	check.Prints(t, shellJob(t, rule+`filesystem.mode = "temp_only"`, script).run(), "1")
}
