package lastingegress

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/layout"
	"hardened/sandbox/client"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func TestKeysReachTheirHostsAndNeverTheSandbox(t *testing.T) {
	const operators, swapped, always, org = "operators-key", "swapped-key-1", "always-key-22", "org-name-333"
	file := filepath.Join(t.TempDir(), "key")
	check.NoError(t, os.WriteFile(file, []byte(operators), 0o600))
	configure(t, `network.allow = ["*.example"]
		network.rules = [{ hosts = ["always.example"], methods = ["GET"] }]
		credentials = [{ env = "THEIRS", file = "`+file+`", hosts = ["theirs.example"] }]`)
	s := create(t, client.Spec{Keys: []client.Key{
		{Env: "MINE", Value: swapped, Hosts: []string{"mine.example"}},
		{Value: "Bearer " + always, Hosts: []string{"always.example"}},
		{Header: "X-Org", Value: org, Hosts: []string{"always.example"}},
	}})
	other := create(t, client.Spec{})
	for _, c := range []struct {
		from         sandbox
		curl, arrive string
	}{
		{s, `https://theirs.example --oauth2-bearer $THEIRS`, "Bearer " + operators},
		{s, `https://mine.example --oauth2-bearer $MINE`, "Bearer " + swapped},
		{s, `https://always.example`, "Bearer " + always + org},
		{s, `https://always.example --oauth2-bearer own -H X-Org:own`, "Bearer " + always + org},
		{s, `http://always.example`, ""},
		{s, `https://else.example --cacert root.pem`, ""},
		{other, `https://always.example`, ""},
	} {
		answer := c.from.sh("curl -sS " + c.curl)
		header := *lastHeader.Load()
		check.Equal(t, c.curl, header.Get("Authorization")+header.Get("X-Org"), c.arrive)
		check.Contains(t, answer, "hello from")
		for _, secret := range []string{operators, swapped, always, org} {
			check.Equal(t, secret+" is in "+answer, strings.Contains(answer, secret), false)
		}
	}
	check.Equal(t, "the variables with a key", s.sh("env | grep -c -e -key"), "0")
	check.Contains(t, s.sh("curl -sS https://mine.example --oauth2-bearer $THEIRS"), "not this container's placeholder")
	check.Contains(t, s.sh("curl -sS -X POST https://always.example"), "no rule for this host")

	_, err := try(t, client.Spec{Keys: []client.Key{{Header: "X-Org", Value: org, Hosts: []string{"theirs.example"}}}})
	check.Contains(t, fmt.Sprint(err), "the profile has a credential for one of its hosts")
}

func TestNoContainerMayMountTheCallersKeys(t *testing.T) {
	configure(t, `network.allow = ["mine.example"]`)
	s := create(t, client.Spec{Keys: []client.Key{{Value: "always-key", Hosts: []string{"mine.example"}}}})
	run := func(source string) rig.Result {
		spec := rig.NewSpec(fixture.Root, "true")
		bind := specs.Mount{Source: source, Destination: "/mnt", Options: []string{"bind", "ro"}}
		spec.Mounts = append(spec.Mounts, bind)
		return hardened("run", "--bundle", check.Must(rig.WriteBundle(spec))(t), check.UniqueName("c"))
	}
	check.OK(t, run(t.TempDir()))
	check.Fails(t, run(filepath.Join(layout.LastingDir, s.ID)), "refused")
}
