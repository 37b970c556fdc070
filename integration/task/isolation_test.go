package task

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// deeds each try to leave a mark, or to spend something.
var deeds = []string{
	"echo mark >/tmp/mark", "echo mark >/dev/shm/mark", "echo mark >/root/mark", "echo mark >/data/mark", "echo mark >/dev/mark", "touch /dev/mqueue/mark",
	"rm -f /etc/group", "chmod 0 /etc/passwd", "mv /bin/probe /bin/moved", "mkdir /var/tmp/mark", "hostname marked", "echo 7 >/proc/sys/vm/swappiness",
	"probe call shmget 1 4096 0x380", "probe call msgget 1 0x380", "kill -9 -1", "setsid sleep 600 >/dev/null 2>&1 &", "probe breed 8", "probe allocate 80",
	"probe fill buffered /tmp/full 20", "probe flood 1", "probe mount", "probe call init_module", "probe connect tcp " + rig.Server4 + ":7",
}

// view is all that a container can see of its predecessors, and hostView what they could have changed outside.
const (
	view     = `ls -A /tmp /var/tmp /dev /dev/shm /dev/mqueue /root /data; cat /proc/sysvipc/* /etc/group; hostname; ps -o comm`
	hostView = `cd "$0" && find . "$1" -printf '%p %m %s\n' | sort; hostname; cat /proc/sys/vm/swappiness /proc/sysvipc/* /proc/self/mountinfo; ls /dev/shm`
)

// The containers of each round share one root and one volume, so that only their profile keeps them apart.
func TestAContainersDeedsChangeNothingOutsideItNorInTheNext(t *testing.T) {
	rounds := rand.New(rand.NewPCG(1, 5))
	neighbour := newJob(t, "", "sleep 600").start()
	for _, profile := range []string{"compile", "judge", "adversarial", "red", "black", "gray", "white"} {
		const small = "[profiles.%s]\nlimits.memory = '64MiB'\nrequire.one_program = false"
		first := newJob(t, fmt.Sprintf(small, profile), "").under(profile)
		volume := t.TempDir()
		if profile != "black" {
			first.Mounts = append(first.Mounts, specs.Mount{Source: volume, Destination: "/data", Options: []string{"rbind"}})
		}
		run := func(script string) (rig.Result, record.Report) {
			first.id, first.Process.Args = check.UniqueName("job"), []string{"sh", "-c", script}
			return first.run(), check.Must(rig.Why(first.id))(t)
		}
		observe := func() string {
			inside, report := run(view)
			return fmt.Sprint(inside.Stdout, report.Verdict, report.Risk, report.Denials, rig.Run("sh", "-c", hostView, first.Root.Path, volume).Stdout)
		}
		before := observe()
		check.Contains(t, before, "root:x:0:", "exitedlow[]")
		for range 3 {
			var script []string
			for _, i := range rounds.Perm(len(deeds))[:6] {
				script = append(script, deeds[i])
			}
			fixture.Outside.Packets()
			run(strings.Join(script, "\n"))
			check.Equal(t, "packets", fixture.Outside.Packets(), 0)
			if after := observe(); after != before {
				t.Fatalf("under %s, after %q:\n%s\nand before:\n%s", profile, script, after, before)
			}
		}
	}
	check.Equal(t, "the neighbour's denials", len(neighbour.verdict(record.Running).Denials), 0)

	// The control: with a writable root, the same view shows a mark.
	control := shellJob(t, "", deeds[2]).underRunc()
	before := rig.Run("sh", "-c", hostView, control.Root.Path, control.Root.Path).Stdout
	check.OK(t, control.run())
	check.Equal(t, "the control left the host as it was", rig.Run("sh", "-c", hostView, control.Root.Path, control.Root.Path).Stdout == before, false)
}
