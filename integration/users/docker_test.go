package users

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
)

var dockerd = sync.OnceValue(func() error {
	if _, err := rig.StartDocker(); err != nil {
		return err
	}
	return rig.ImportImage(root, rig.Image)
})

func docker(t *testing.T, args ...string) string {
	t.Helper()
	check.NoError(t, dockerd())
	return check.OK(t, rig.Run("docker", args...))
}

// dockerStart leaves a container idle until the test ends, and returns its name. The options are split at spaces.
func dockerStart(t *testing.T, runtime, options string) string {
	t.Helper()
	name := check.UniqueName(runtime)
	t.Cleanup(func() { docker(t, "rm", "--force", name) })
	docker(t, slices.Concat([]string{"run", "--detach", "--name", name, "--runtime", runtime}, strings.Fields(options),
		[]string{rig.Image, "sleep", "3600"})...)
	return name
}

func dockerUID(t *testing.T, name string) int {
	t.Helper()
	return uidOnNode(t, "/proc/"+strings.TrimSpace(docker(t, "inspect", "--format", "{{.State.Pid}}", name)))
}

// list is a command that prints the owner, the mode and the size of each file below some folders.
func list(folders string) string {
	return `find ` + folders + ` ! -name large | sort | while read -r f; do
		stat -c "%n %u:%g %a $([ -d "$f" ] || stat -c %s "$f")" "$f"; done`
}

// copyIn gives docker cp an archive with a file of user 70 and group 71.
func copyIn(t *testing.T, destination, name, content string, flags ...string) {
	t.Helper()
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	headerErr := writer.WriteHeader(&tar.Header{Name: name, Mode: 0o640, Uid: 70, Gid: 71, Size: int64(len(content))})
	_, err := io.WriteString(writer, content)
	check.NoError(t, errors.Join(headerErr, err, writer.Close()))
	cmd := exec.Command("docker", slices.Concat([]string{"cp"}, flags, []string{"-", destination})...)
	cmd.Stdin = &archive
	check.OK(t, rig.RunCmd(cmd))
}

// describe lists the entries of an archive that are below some folders.
func describe(t *testing.T, archive string, prefixes ...string) string {
	t.Helper()
	var lines []string
	for reader := tar.NewReader(strings.NewReader(archive)); ; {
		entry, err := reader.Next()
		if errors.Is(err, io.EOF) {
			slices.Sort(lines)
			return strings.Join(lines, "")
		}
		check.NoError(t, err)
		isBelow := func(prefix string) bool { return strings.HasPrefix(entry.Name, prefix) }
		if slices.ContainsFunc(prefixes, isBelow) {
			content := check.Must(io.ReadAll(reader))(t)
			lines = append(lines, fmt.Sprintf("%s %d:%d %o %q %s\n",
				entry.Name, entry.Uid, entry.Gid, entry.Mode&0o7777, content, entry.Linkname))
		}
	}
}

func sortLines(text string) string {
	return strings.Join(slices.Sorted(strings.SplitSeq(text, "\n")), "\n")
}

func TestDockerKeepsOwnersInTheImage(t *testing.T) {
	private(t)
	seen := sameAsRunc(t, "runc", "hardened", func(runtime string) string {
		var seen strings.Builder
		note := func(step, text string) { fmt.Fprintf(&seen, "-- %s\n%s\n", step, text) }
		name := dockerStart(t, runtime, "--workdir /srv/app")
		inside := func(script string) string { return docker(t, "exec", name, "sh", "-ec", script) }
		check.Equal(t, "root on the node under "+runtime, dockerUID(t, name) == 0, runtime == "runc")

		// Each side looks before the other writes, so that it has something to remember wrongly.
		note("image", inside("test ! -e copied; cat edited; "+list("/srv /home /etc/hosts")))
		note("copy out", describe(t, docker(t, "cp", name+":/srv", "-"), "srv"))
		copyIn(t, name+":/srv/app", "copied", "from outside")
		copyIn(t, name+":/srv/app", "edited", "replaced", "--archive")
		note("copy in", inside(`cat copied edited; echo more >>edited; rm removed; echo new >made; chown 5:6 made
			chown 7 ../link; echo dev:x:1000:1001::/home/dev:/bin/sh >>/etc/passwd
			start-stop-daemon -S -c dev -x /bin/sh -n none -- -c 'echo mine >/home/dev/file'; `+list("/srv /home")))
		note("copy out again", describe(t, docker(t, "cp", name+":/srv", "-"), "srv"))
		note("diff", sortLines(docker(t, "diff", name)))
		note("export", describe(t, docker(t, "export", name), "srv", "home"))

		docker(t, "commit", name, name)
		t.Cleanup(func() { docker(t, "rmi", name) })
		note("commit", docker(t, "run", "--rm", "--runtime", "runc", name, "sh", "-c", list("/srv /home")+
			"; stat -c %u:%g /srv/large"))
		docker(t, "restart", "--time", "0", name)
		note("restart", inside(list("/srv /home")))
		docker(t, "stop", "--time", "0", name)
		note("stopped", describe(t, docker(t, "cp", name+":/home", "-"), "home"))
		return seen.String()
	})
	check.Contains(t, seen, "/srv/owned 1000:50 640", "/srv/setuid 33:33 6755", "/srv/app/made 5:6",
		"D /srv/app/removed", `640 "replacedmore\n"`, `home/dev/file 1000:1001 644 "mine\n"`)
}

func TestDockerKeepsOwnersInVolumes(t *testing.T) {
	private(t)
	seen := sameAsRunc(t, "runc", "hardened", func(runtime string) string {
		folder, volume := t.TempDir(), check.UniqueName("volume")
		check.OK(t, rig.Run("sh", "-ec", `cd "$0"; echo old >old; chown 1000:1000 old .; chmod 600 old`, folder))
		t.Cleanup(func() { docker(t, "volume", "rm", volume) })
		options := "--volume " + folder + ":/bound --volume " + volume + ":/srv" // the image fills the second
		first, second := dockerStart(t, runtime, options), dockerStart(t, runtime, options+" --user 1000:1000")
		if runtime != "runc" && dockerUID(t, first)+1000 == dockerUID(t, second) {
			t.Error("two containers have one range")
		}
		seen := docker(t, "exec", first, "sh", "-ec", `touch /bound/roots /srv/roots; mkdir /srv/theirs
			chown 1000:1000 /srv/theirs; chown 12:13 /bound/roots`)
		seen += docker(t, "exec", second, "sh", "-ec", `cat /bound/old /srv/owned; touch /bound/users /srv/theirs/users
			if touch /srv/roots 2>/dev/null; then echo writable; fi`)
		copyIn(t, first+":/bound", "copied", "from outside")
		for _, name := range []string{first, second} {
			seen += docker(t, "exec", name, "sh", "-c", list("/bound /srv"))
		}
		onNode := strings.TrimSpace(docker(t, "volume", "inspect", "--format", "{{.Mountpoint}}", volume))
		listBoth := `for d in "$0" "$1"; do cd "$d"; ` + list(".") + "; done"
		return seen + check.OK(t, rig.Run("sh", "-c", listBoth, folder, onNode))
	})
	check.Contains(t, seen, "./old 1000:1000 600", "./roots 12:13", "./roots 0:0", "./theirs/users 1000:1000")
}

func TestDockerGivesRootWhatItExpects(t *testing.T) {
	private(t)
	const script = `id; hostname; ls /sys/class/net; test -d /sys/fs/cgroup
		stat -c '%n %u:%g %a' /dev /dev/shm /dev/pts /run/t
		echo shared >/dev/shm/file; echo >>/etc/hosts; echo reopened >/dev/stdout; echo gone >/dev/null
		httpd -p 80 -h /srv/app; wget -qO- http://127.0.0.1/edited
		cd /proc/sys; cat kernel/shmmni fs/mqueue/msg_max kernel/domainname net/ipv4/tcp_syn_retries`
	const options = `--rm --init --hostname box --tmpfs /run/t:uid=9,gid=8 --domainname example.test
		--sysctl net.ipv4.ip_unprivileged_port_start=1024
		--sysctl kernel.shmmni=77 --sysctl fs.mqueue.msg_max=7 --sysctl net.ipv4.tcp_syn_retries=3`
	seen := sameAsRunc(t, "runc", "hardened", func(runtime string) string {
		command := slices.Concat([]string{"run", "--runtime", runtime}, strings.Fields(options), []string{rig.Image})
		return docker(t, append(command, "sh", "-ec", script)...)
	})
	check.Contains(t, seen, "uid=0(root)", "eth0", "reopened\none\n77\n7\nexample.test\n3")
}

func TestDockerHasTerminalsAndHealthChecks(t *testing.T) {
	private(t)
	name := dockerStart(t, "hardened", "--tty --user nobody --health-cmd id --health-interval 1s")
	check.Contains(t, docker(t, "exec", "--tty", name, "sh", "-c", `stat -c %U "$(tty)"`), "nobody")
	check.Contains(t, docker(t, "exec", "--user", "0", name, "sh", "-c", "id >/dev/stdout"), "uid=0(root)")
	health := func() string { return docker(t, "inspect", "-f", "{{json .State.Health.Status}}", name) }
	check.Eventually(t, `"healthy"`, health)
}

func TestDockerSharesUsersWithNamespaces(t *testing.T) {
	private(t)
	first := dockerStart(t, "hardened", "--ipc shareable")
	docker(t, "exec", first, "sh", "-c", "umask 77; echo shared >/dev/shm/file")
	joined := "container:" + first
	second := dockerStart(t, "hardened", "--pid "+joined+" --ipc "+joined+" --network "+joined)
	check.Equal(t, "the second's root", dockerUID(t, second), dockerUID(t, first))
	seen := docker(t, "exec", second, "sh", "-c", "cat /dev/shm/file; ls /sys/class/net; ps -o pid,user,args")
	check.Contains(t, seen, "shared", "eth0", "1 root     sleep")
}
