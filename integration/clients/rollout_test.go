//go:build lane

package clients

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"hardened/policy"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	jobScript = "sh -eu /case/job.sh"
	jobOutput = "hello\nhello\nhello\nhello"
)

// npmModules is the folder that holds the machine's npm, since the image has Node.js alone.
func npmModules(t *testing.T) string {
	t.Helper()
	script := check.Must(filepath.EvalSymlinks(check.Must(exec.LookPath("npm"))(t)))(t)
	folder, isUsual := strings.CutSuffix(script, "/npm/bin/npm-cli.js")
	if !isUsual {
		t.Fatalf("npm is %s, and not npm's own npm-cli.js", script)
	}
	return folder
}

func serveRegistry(t *testing.T) {
	t.Helper()
	check.NoError(t, runOutside(root, "sh -eu /case/publish.sh"))
	server := &http.Server{Handler: http.FileServer(http.Dir(root + "/srv/npm")), ReadHeaderTimeout: rig.Patience()}
	t.Cleanup(func() { _ = server.Close() })
	check.NoError(t, fixture.Outside.Do(func() error {
		listener, err := net.Listen("tcp", ":4873")
		if err == nil {
			go func() { _ = server.Serve(listener) }()
		}
		return err
	}))
}

func TestAJobGoesFromRecordToDenyWithNoLineWrittenByHand(t *testing.T) {
	serveRegistry(t)
	check.NoError(t, startDocker())
	run := func(script string) (rig.Result, record.Report) {
		name := check.UniqueName("job")
		result := rig.Run("docker", "run", "--rm", "--name", name, "--runtime", "hardened",
			"--volume", usr+":/usr:ro", "--volume", npmModules(t)+":/opt/node_modules:ro", image, "sh", "-ec", script)
		return result, check.Verdict(t, name, record.Exited)
	}
	check.NodeConfig(t, "")
	result, _ := run(jobScript)
	check.Fails(t, result, "Could not resolve host: git.example")

	check.NodeConfig(t, `profiles.default.network.unlisted = "record"`)
	result, report := run(jobScript)
	check.Prints(t, result, jobOutput)
	check.Equal(t, "unlisted", report.Unlisted, policy.UnlistedRecord)
	t.Log(check.OK(t, rig.Run(rig.Hardened, "why", report.Name)))

	dropIns := layout.ConfigDir + "/conf.d"
	t.Cleanup(func() { check.NoError(t, os.RemoveAll(dropIns)) })
	learned := check.OK(t, rig.Run(rig.Hardened, "learn", "--name", "job", report.Name))
	t.Log(learned)
	check.NoError(t, os.MkdirAll(dropIns, 0o755))
	check.NoError(t, os.WriteFile(dropIns+"/learned-job.toml", []byte(learned), 0o644))

	for range 10 {
		result, report = run(jobScript)
		check.Prints(t, result, jobOutput)
		isUnlisted := func(t record.Traffic) bool { return t.IsUnlisted }
		if report.Unlisted != "" || slices.ContainsFunc(report.Reached, isUnlisted) || len(report.Denials) > 0 {
			t.Errorf("got %+v, and the denials %+v", report.Egress, report.Denials)
		}
	}

	const newHost = "sh -eu /case/client.sh curl " + otherHost
	check.Prints(t, dockerRun(t, "runc", "", idleScript).sh(newHost), "hello")
	fixture.Outside.Asked()
	result, report = run(newHost)
	check.Fails(t, result, "Could not resolve host: "+otherHost)
	check.Contains(t, check.OK(t, rig.Run(rig.Hardened, "why", report.Name)), "Denied\n  dns: "+otherHost)
	check.Equal(t, "the name went upstream", slices.Contains(fixture.Outside.Asked(), otherHost), false)
}
