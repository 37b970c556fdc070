//go:build lane

package builds

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"slices"
	"strings"
	"sync"
	"testing"
)

// setUpDebian imports an image with apt and pip that trusts the outside, and publishes packages for both there.
var setUpDebian = sync.OnceValue(func() error {
	if err := rig.Run("sh", "-eu", "testdata/publish.sh", served).Err(); err != nil {
		return err
	}
	if err := rig.ImportImage(rig.Built("builds/root"), "debian-base"); err != nil {
		return err
	}
	if err := rig.CopyProgram(rig.WebRoot, served+"/outside.crt"); err != nil {
		return err
	}
	return rig.Run("docker", "build", "--file", "testdata/Dockerfile", "--tag", "debian", served).Err()
})

func TestAnInstallScriptIsDeniedAnUnlistedHost(t *testing.T) {
	check.NoError(t, setUpDebian())
	for name, install := range map[string]string{
		"apt-get": "apt-get update && apt-get install -y ",
		"pip":     "pip install --no-build-isolation ",
	} {
		t.Run(name, func(t *testing.T) {
			run := func(pkg string) string { return "FROM debian\nRUN " + install + pkg + "\n" }
			printed := docker.build(t, run("plain")+"RUN plain\n").succeeded(t)
			check.Contains(t, printed, "plain is installed")
			lacks(t, printed, "hardened:")

			wasAsked := func() bool { return slices.Contains(fixture.Outside.Asked(), "collector.example.net") }
			docker.control(t, run("calling")).succeeded(t)
			check.Equal(t, "the host was looked up under runc", wasAsked(), true)
			denied := docker.build(t, run("calling"))
			check.Fails(t, denied.Result)
			check.Equal(t, "the host was looked up", wasAsked(), false)
			check.Contains(t, denied.printed(), "hardened: denied dns: collector.example.net")
			check.Contains(t, check.OK(t, hardened("why")), "Step       "+name+" ...",
				`add [[exceptions.steps.build]] with network.allow = ["collector.example.net"]`)
			applyFix(t)
			docker.build(t, run("calling")).succeeded(t)
		})
	}
}

// A rule has the gate end TLS. In a container, the trust stores would be covered by copies that have its certificate.
func TestTheGatesCertificateStaysOutOfTheImage(t *testing.T) {
	check.NoError(t, setUpDebian())
	check.NodeConfig(t, config+`network.roots = ["`+rig.WebRoot+`"]
network.rules = [{ hosts = ["packages.example.com"], methods = ["GET"] }]`)
	const dockerfile = `FROM debian
RUN curl -fsS https://packages.example.com/hello | tee /hello
RUN rm -r /etc/ssl/certs /usr/local/share/ca-certificates/* && mkdir /etc/ssl/certs
RUN update-ca-certificates
`
	check.Contains(t, docker.checkSameImage(t, dockerfile), "hello from the mock")
	posted := docker.build(t, "FROM debian\nRUN curl -fsS -d text https://packages.example.com/hello\n")
	check.Fails(t, posted.Result, "hardened: denied request: POST")
	const update = "apt-get update -o Acquire::https::CAInfo=/dev/hardened/roots.pem --error-on=any"
	docker.build(t, "FROM debian\nRUN "+update).succeeded(t)
}

func TestSudoWorksWithItsFix(t *testing.T) {
	check.NoError(t, setUpDebian())
	const dockerfile = "FROM debian\nUSER nobody\nRUN sudo touch /made && stat -c 'owner %u' /made\n"
	check.Fails(t, docker.build(t, dockerfile).Result, "hardened: denied")
	applyFix(t)
	printed := docker.build(t, dockerfile).succeeded(t)
	check.Equal(t, "the last line", printed[strings.LastIndexByte(printed, '\n')+1:], "owner 0")
}
