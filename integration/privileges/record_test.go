package privileges

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/codes"
	"os"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

func TestAGainIsRecordedOnceAndRaisesNothing(t *testing.T) {
	const script = sudo + "/bin/id -u; /bin/chage call setgid 0"
	for takeover, takeOver := range takeovers {
		t.Run(takeover, func(t *testing.T) {
			j := newJob(t, permit+"detection = { patterns = 1, denials = 1 }", sudo+"/bin/touch /ready; sleep 600")
			j.install("bin/chage", 0, os.ModeSetgid)
			j.start()
			check.NoError(t, rig.Await(func() error { return j.exec("test -e /ready").Err() }))
			check.Prints(t, j.exec(script), "0\nok")
			j.verdict(record.Running)
			takeOver(t)
			check.Prints(t, j.exec(script), "0\nok")
			check.OK(t, rig.Run(rig.Hardened, "kill", j.id, "KILL"))

			report := j.isClean(record.Signaled)
			check.Equal(t, "elevations", fmt.Sprint(report.Elevations), "[{/bin/sudo false 3} {/bin/chage true 2}]")
			check.Contains(t, check.OK(t, rig.Run(rig.Hardened, "why", j.id)),
				"the setuid program /bin/sudo, 3 times", "the setgid program /bin/chage, 2 times")
			log := check.OK(t, rig.Run(rig.Hardened, "audit", "--container", j.id, "--event", "elevation"))
			check.Equal(t, "entries for sudo", strings.Count(log, "the setuid program /bin/sudo"), 1)
			check.Equal(t, "entries for chage", strings.Count(log, "the setgid program /bin/chage"), 1)
		})
	}
}

// The first three calls are pam_keyinit's.
func TestALoginsKeyringIsDeniedWithoutARecord(t *testing.T) {
	const script = "for args in '1 0' '0 -3' '0 -5' '1 1' '0 -3 1' '0 -4'; do probe call keyctl $args; done"
	for profile, want := range map[string]uint64{permit: 3, private: 6} {
		j := newJob(t, profile, script)
		check.Prints(t, j.run(), lines("EPERM", "EPERM", "EPERM", "EPERM", "EPERM", "EPERM"))
		if denials := j.verdict(record.Exited).Denials; len(denials) != 1 || denials[0].Count != want {
			t.Errorf("want %d denials of keyctl under %q, got %+v", want, profile, denials)
		}
	}
}

func TestTheListOfGainsIsBounded(t *testing.T) {
	j := newJob(t, permit, sudo+`/bin/sh -c 'for n in $(seq 20); do cp /bin/probe /bin/p$n; chmod u+s /bin/p$n; done'
		for n in $(seq 20); do p$n call getpid; done`)
	check.OK(t, j.run())
	elevations := j.isClean(record.Exited).Elevations
	check.Equal(t, "elevations", len(elevations), 17)
	check.Equal(t, "the last", elevations[len(elevations)-1], record.Elevation{Count: 5})
}

func TestAProgramThatGainsNothingIsToldFromOneThatNeedsNothing(t *testing.T) {
	asUser := func(*job) {}
	asRoot := func(j *job) {
		j.Process.User = specs.User{}
		j.Process.Capabilities = &specs.LinuxCapabilities{}
	}
	noNewPrivileges := func(j *job) { j.Process.NoNewPrivileges = true }
	noSetuid := func(j *job) {
		options := []string{"bind", "nosuid"}
		j.Mounts = append(j.Mounts, specs.Mount{Source: j.file("bin/tool"), Destination: "/bin/tool", Options: options})
	}
	for _, c := range []struct {
		name, profile string
		owner         int
		change        func(*job)
		// hint is that of its denial, if it has one.
		hint string
	}{
		{"no permit", private, 0, asUser, "new_privileges = true"},
		{"no_new_privs", permit, 0, noNewPrivileges, "--security-opt no-new-privileges"},
		{"nosuid", permit, 0, noSetuid, "nosuid"},
		{"root", private, 0, asRoot, ""},
		{"root with the permit", permit, 0, asRoot, ""},
		{"owner", private, user, asUser, ""},
		{"owner with the permit", permit, user, asUser, ""},
	} {
		for _, isOverlay := range []bool{false, true} {
			t.Run(fmt.Sprint(c.name, " overlay ", isOverlay), func(t *testing.T) {
				j := newJob(t, c.profile, "tool call getpid")
				j.install("bin/tool", c.owner, os.ModeSetuid|os.ModeSetgid)
				c.change(j)
				if isOverlay {
					j.putOnOverlay()
				}
				check.Prints(t, j.run(), "ok")
				report := j.verdict(record.Exited)
				check.Equal(t, "elevations", len(report.Elevations), 0)
				switch {
				case c.hint == "":
					j.isClean(record.Exited)
				case len(report.Denials) != 1 || report.Denials[0].Code != codes.Setuid:
					t.Errorf("want one denial of a setuid program, got %+v", report.Denials)
				default:
					check.Contains(t, report.Denials[0].Hint, c.hint)
				}
			})
		}
	}
}

func TestAGainOnAnOverlayIsRecorded(t *testing.T) {
	j := newJob(t, permit, sudo+"/bin/id -u")
	j.putOnOverlay()
	check.Prints(t, j.run(), "0")
	check.Equal(t, "elevations", fmt.Sprint(j.isClean(record.Exited).Elevations), "[{/bin/sudo false 1}]")
}

func (j *job) putOnOverlay() {
	upper, work, merged := j.t.TempDir(), j.t.TempDir(), j.t.TempDir()
	check.NoError(j.t, os.Chmod(upper, 0o755))
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", j.Root.Path, upper, work)
	check.NoError(j.t, unix.Mount("overlay", merged, "overlay", 0, options))
	j.t.Cleanup(func() { check.NoError(j.t, unix.Unmount(merged, unix.MNT_DETACH)) })
	j.Root.Path = merged
}
