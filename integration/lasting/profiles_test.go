package lasting

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/sandbox/client"
	"net/http"
	"strings"
	"testing"
)

func TestACommandRunsUnderEachProfile(t *testing.T) {
	for _, profile := range strings.Fields("agent adversarial black compile gray judge red white") {
		t.Run(profile, func(t *testing.T) {
			t.Parallel()
			sandbox := create(t, client.Spec{Profile: profile})
			for _, user := range []string{"user", "root"} {
				check.Equal(t, "output", sh(t, sandbox.As(user), `echo $USER`), user)
			}
			if profile != "black" {
				check.Contains(t, string(check.Must(sandbox.ReadFile(t.Context(), "/etc/hostname"))(t)), "sandbox")
			}
			report := check.Must(sandbox.Report(t.Context()))(t)
			if report.Verdict != record.Running || len(report.Denials) > 0 {
				t.Errorf("%+v", report)
			}
		})
	}
}

func TestAFilterOfOutputHasNoWayRound(t *testing.T) {
	t.Parallel()
	const secret = "ghp_0123456789abcdefghij"
	const script = "echo " + secret + " >/tmp/key; printf %s $(cat /tmp/key)"
	control := create(t, client.Spec{Profile: "white"})
	check.Equal(t, "unfiltered", sh(t, control, script), secret)
	check.Equal(t, "its file", string(check.Must(control.ReadFile(t.Context(), "/tmp/key"))(t)), secret+"\n")

	sandbox := create(t, client.Spec{Profile: "black"})
	if printed := sh(t, sandbox, script); printed == "" || strings.Contains(printed, secret) {
		t.Errorf("it printed %q", printed)
	}
	_, err := sandbox.ReadFile(t.Context(), "/tmp/key")
	checkRefusal(t, err, http.StatusForbidden, "filters all that leaves")
	_, err = sandbox.List(t.Context(), "/tmp", 1)
	checkRefusal(t, err, http.StatusForbidden, "filters all that leaves")
	_, err = sandbox.Run(t.Context(), client.Command{Args: []string{"sh"}, Terminal: &client.Size{Rows: 1, Columns: 1}})
	checkRefusal(t, err, http.StatusForbidden, "a terminal")
}

func TestOutputThatIsRelayedComesWhole(t *testing.T) {
	t.Parallel()
	sandbox := create(t, client.Spec{Profile: "judge"})
	result := check.Must(sandbox.Run(t.Context(), client.Command{Args: []string{"seq", "100000"}}))(t)
	check.Equal(t, "it is whole", result.Stdout == string(numbersUpTo(100000)), true)
}

func TestRootHasOnlyTheCapabilitiesOfItsProfile(t *testing.T) {
	t.Parallel()
	const script = "touch /tmp/a; chown user /tmp/a && echo changed || echo denied"
	for profile, want := range map[string]string{"agent": "changed", "red": "denied"} {
		check.Equal(t, profile, sh(t, create(t, client.Spec{Profile: profile}).As("root"), script), want)
	}
}

func TestTheStandInForSudoStaysOutOfACopyThatHasTheRealOne(t *testing.T) {
	t.Parallel()
	const script = `readlink -f $(command -v sudo); sudo id -u`
	sandbox := create(t, client.Spec{Profile: "agent-gvisor"})
	check.Equal(t, "under gVisor", sh(t, sandbox, script), "/.hardened/inside\n0")
	snapshot := check.Must(sandbox.Snapshot(t.Context(), ""))(t)
	copied := create(t, client.Spec{Template: snapshot.ID, Profile: "workspace"})
	check.NoError(t, clientOf(t, alice).RemoveSnapshot(t.Context(), snapshot.ID))
	check.Equal(t, "in the copy", sh(t, copied, script), "/usr/bin/sudo\n0")
}

func TestAProfilesRulesHoldForEachCommand(t *testing.T) {
	dropIn(t, `
[profiles.white]
programs = ["/usr/bin/echo"]
require = { no_plain_secrets = true }
`)
	secret := map[string]string{"MY_TOKEN": "plain"}
	_, err := clientOf(t, alice).CreateLasting(t.Context(), client.Spec{Profile: "white", Env: secret})
	checkRefusal(t, err, http.StatusForbidden, "MY_TOKEN", "permit.variables")

	sandbox := create(t, client.Spec{Profile: "white"})
	echo := client.Command{Args: []string{"echo", "listed"}}
	check.Equal(t, "output", check.Must(sandbox.Run(t.Context(), echo))(t).Stdout, "listed\n")
	check.Must(sandbox.Stat(t.Context(), "/etc/hosts"))(t)
	_, err = sandbox.Run(t.Context(), client.Command{Args: []string{"id"}})
	checkRefusal(t, err, http.StatusForbidden, "/usr/bin/id", "programs")
	echo.Env = secret
	_, err = sandbox.Run(t.Context(), echo)
	checkRefusal(t, err, http.StatusForbidden, "MY_TOKEN")
}
