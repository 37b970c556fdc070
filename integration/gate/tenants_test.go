package gate

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/internal/kube"
	"os"
	"path/filepath"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// offerKeys makes a folder with some keys, each of which is "real:" and its path there.
func offerKeys(t *testing.T, names ...string) string {
	folder := t.TempDir()
	for _, name := range names {
		file := filepath.Join(folder, name)
		check.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
		check.NoError(t, os.WriteFile(file, []byte("real:"+name), 0o600))
	}
	return folder
}

func choosing(namespace, key string) option {
	return func(_ *container, spec *specs.Spec) {
		spec.Annotations = map[string]string{kube.NamespaceKey: namespace, "hardened.key": key}
	}
}

// throughKubernetes gives the runtime the state folder by which it knows containerd's CRI.
func throughKubernetes(c *container, _ *specs.Spec) {
	folder := c.t.TempDir()
	c.runtime = filepath.Join(folder, "runtime")
	script := fmt.Sprintf("#!/bin/sh\nexec %s --root %s/k8s.io \"$@\"\n", rig.Hardened, folder)
	check.NoError(c.t, os.WriteFile(c.runtime, []byte(script), 0o700))
}

// namedByDocker puts the container's hosts file where Docker does, beside the file that has its name.
func namedByDocker(name string) option {
	return func(c *container, spec *specs.Spec) {
		folder := filepath.Join(c.t.TempDir(), "containers", c.id)
		check.NoError(c.t, os.MkdirAll(filepath.Dir(folder), 0o700))
		check.NoError(c.t, os.Rename(c.etc, folder))
		c.etc = folder
		writing("config.v2.json", `{"Name": "/`+name+`"}`)(c, spec)
	}
}

// keySent returns what reaches the server when a container sends its placeholder.
func (c *container) keySent() string {
	standIn := check.OK(c.t, c.sh("echo $API_TOKEN"))
	arrived()
	check.Contains(c.t, fetch(c.client(1), "GET https://api.example/", "Authorization: Bearer "+standIn), " 200 ")
	return arrived()
}

func TestEachTenantOfOneProfileSendsItsOwnKey(t *testing.T) {
	// The second form is for the chart, which puts a Secret's keys into one folder.
	for _, separator := range []string{"/", "."} {
		keys := offerKeys(t, "acme"+separator+"main", "acme"+separator+"spare", "zeta"+separator+"main")
		profile := brokerProfile(keys+"/{namespace}"+separator+"{key}", "")
		tenants := map[string]*container{}
		for _, tenant := range [][2]string{{"acme", "main"}, {"acme", "spare"}, {"zeta", "main"}} {
			name := tenant[0] + separator + tenant[1]
			tenants[name] = start(t, profile, throughKubernetes, choosing(tenant[0], tenant[1]))
		}
		for name, c := range tenants {
			check.Contains(t, c.keySent(), "[Bearer real:"+name+"]")
		}
	}
}

func TestUnderDockerTheNameOrAnAnnotationChoosesTheKey(t *testing.T) {
	keys := offerKeys(t, "acme", "zeta")
	byName := start(t, brokerProfile(keys+"/{container}", ""), namedByDocker("acme"))
	byAnnotation := start(t, brokerProfile(keys+"/{key}", ""), namedByDocker("acme"), choosing("", "zeta"))
	check.Contains(t, byName.keySent(), "[Bearer real:acme]")
	check.Contains(t, byAnnotation.keySent(), "[Bearer real:zeta]")
}

func TestNoTenantGetsAnothersKey(t *testing.T) {
	keys := offerKeys(t, "acme/main", "zeta/own", "open/main")
	check.NoError(t, os.Symlink("../acme/main", keys+"/zeta/link"))
	check.NoError(t, os.Symlink("acme", keys+"/alias"))
	check.NoError(t, os.Chmod(keys+"/open", 0o777))
	profile := brokerProfile(keys+"/{namespace}/{key}", "")
	mounting := func(source string) option {
		return func(_ *container, spec *specs.Spec) {
			spec.Mounts = append(spec.Mounts,
				specs.Mount{Source: source, Destination: "/root", Options: []string{"bind", "ro"}})
		}
	}
	own := choosing("zeta", "own")
	start(t, profile, throughKubernetes, own, mounting(t.TempDir()))
	for _, c := range []struct {
		want    string
		options []option
	}{
		{"zeta/main, which is missing", []option{throughKubernetes, choosing("zeta", "main")}},
		{"has chosen none", []option{throughKubernetes, choosing("zeta", "")}},
		{"letters, digits", []option{throughKubernetes, choosing("zeta", "../acme/main")}},
		{"zeta/link is a link", []option{throughKubernetes, choosing("zeta", "link")}},
		{"alias is a link", []option{throughKubernetes, choosing("alias", "main")}},
		{"writable by others", []option{throughKubernetes, choosing("open", "main")}},
		{"only Kubernetes", []option{choosing("acme", "main")}},
		{"only Kubernetes", []option{namedByDocker("a"), choosing("acme", "main")}},
		{"it exposes " + keys, []option{throughKubernetes, own, mounting(keys)}},
		{"it exposes " + keys, []option{throughKubernetes, own, mounting(keys + "/acme/main")}},
	} {
		_, result := try(t, profile, c.options...)
		check.Fails(t, result, c.want)
	}
}
