package explain

import (
	"encoding/json"
	"errors"
	"fmt"
	"hardened/internal/authoring/sample"
	"hardened/policy"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

const config = `
selectable = ["web", "judge", "black"]
namespaces.strict.default_profile = "judge"
[profiles.web]
extends = "agent"
network.may_request = ["db:5432"]
filesystem = { mode = "temp_only", writable = ["/srv/uploads"] }
credentials = [{ env = "KEY", file = "/srv/key", hosts = ["db:5432"] }]
permit.devices = ["/dev/fuse"]
require.no_capabilities = true`

func explained(t *testing.T, path string) (string, error) {
	t.Helper()
	node := policy.Node{
		Arch:         "amd64",
		Size:         policy.Limits{Memory: 8 << 30, MilliCPUs: 4000, Tasks: 4096},
		MaxOpenFiles: 1 << 20,
	}
	parsed, err := policy.ParseConfig("config.toml", []byte(config), node)
	if err != nil {
		t.Fatal(err)
	}
	outcomes, err := Explainer{Config: parsed, Node: node}.Explain(path)
	var lines []string
	for _, outcome := range outcomes {
		lines = append(lines, outcome.Lines()...)
	}
	text := strings.Join(lines, "\n") + "\n"
	if strings.Contains(text, "@@ other") {
		t.Errorf("a change belongs to no field:\n%s", text)
	}
	return text, err
}

func fileOf(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func expect(t *testing.T, path string, parts ...string) string {
	t.Helper()
	text, err := explained(t, path)
	for _, part := range parts {
		if err != nil || !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s%v", part, text, err)
		}
	}
	return text
}

func TestEachPodOfAManifestIsExplained(t *testing.T) {
	text := expect(t, "testdata/shop.yaml",
		"Deployment shop/web, container app, under the profile web\n@@ capabilities\n  # dropped the ordinary",
		"\n- CAP_CHOWN\n",
		"\n+ tasks 200\n", "\n+ KEY\n", "secret-looking variable DB_PASSWORD",
		"\n- /var/run/secrets/kubernetes.io/serviceaccount (",
		"\n+ / (the image), read-only\n", "\n+ /var/tmp (tmpfs), writable\n", "\n+ wall_time 1h0m0s\n",
		"CronJob default/prune, container docker, under the profile default\n  refused a mount of /var/run/docker.sock",
		"\n    no profile can permit it\n")
	for _, unchanged := range []string{"hunter2", "+ memory", "+ cpus", "/srv/uploads"} {
		if strings.Contains(text, unchanged) {
			t.Errorf("%s is shown:\n%s", unchanged, text)
		}
	}
}

func TestAPodsFieldsBecomeItsRequest(t *testing.T) {
	const hostPath = "volumes: [{name: v, hostPath: {path: %s}}], " +
		"containers: [{volumeMounts: [{name: v, mountPath: /v, subPath: %q}]}]"
	for _, c := range []struct{ spec, want string }{
		{"containers: [{}]", "note: its runtimeClassName is not hardened's"},
		{
			"initContainers: [{name: i, securityContext: {privileged: true}}]",
			"container i, under the profile default\n  note: its runtimeClassName is not hardened's, " +
				"so this holds only where hardened is the default\n  refused a privileged",
		},
		{
			"containers: [{securityContext: {capabilities: {drop: [ALL], add: [NET_ADMIN]}}}]",
			`capabilities = ["CAP_NET_ADMIN"]`,
		},
		{"containers: [{securityContext: {capabilities: {add: [all]}}}]", "refused a privileged"},
		{"containers: [{resources: {limits: {memory: 7G}}}]", "refused memory of 6.519GiB: ceilings.memory is 6GiB"},
		{"containers: [{resources: {limits: {cpu: 5}}}]", "refused cpus of 5"},
		{"containers: [{volumeDevices: [{devicePath: /dev/disk}]}]", "refused the device /dev/disk: "},
		{"containers: [{}], hostPID: true", "the host's pid namespace"},
		{"containers: [{}], runtimeClassName: hardened-debug", "it is not selectable"},
		{"containers: [{}], runtimeClassName: hardened-black", "\n+ output filter\n"},
		{"containers: [{tty: true}], runtimeClassName: hardened-judge", "refused a terminal"},
		{
			"containers: [{volumeMounts: [{name: v, mountPath: /v}]}], runtimeClassName: hardened-black",
			"refused a volume at /v",
		},
		{fmt.Sprintf(hostPath, "/var", "lib/hardened"), "one of hardened's own files"},
		{fmt.Sprintf(hostPath, "/srv", ""), "it exposes /srv/key"},
		{fmt.Sprintf(hostPath, "/sys/kernel", ""), "the host's sysfs"},
		{fmt.Sprintf(hostPath, "/dev/fuse", ""), "refused a mount of the device /dev/fuse: "},
		{fmt.Sprintf(hostPath, "/dev/fuse", "") + ", runtimeClassName: hardened-web", "\n+ /v (/dev/fuse), read-only"},
	} {
		expect(t, fileOf(t, "pod.yaml", "{kind: Pod, spec: {"+c.spec+"}}"), c.want)
	}
	for metadata, want := range map[string]string{
		"namespace: strict": "under the profile judge",
		"annotations: {hardened.profile: web, hardened.network.allow: 'db:5432'}": "\n+ allow db:5432\n",
	} {
		expect(
			t,
			fileOf(
				t,
				"list.yaml",
				"{kind: List, items: [{kind: Pod, metadata: {"+metadata+"}, spec: {containers: [{}]}}]}",
			),
			want,
		)
	}
}

func TestABundleIsCheckedByWhereItsPathsLead(t *testing.T) {
	spec := sample.Spec()
	spec.Root.Path, spec.Process.Args = "rootfs", []string{"true"}
	spec.Mounts = append(spec.Mounts, specs.Mount{Type: "bind", Source: "data", Destination: "/data"})
	content, err := json.Marshal(spec)
	file := fileOf(t, "config.json", string(content))
	expect(t, file, "checked by their names", "\n+ memory 512MiB\n")

	dir := filepath.Dir(file)
	if err := errors.Join(err, os.Mkdir(dir+"/rootfs", 0o755), os.Symlink("/", dir+"/data")); err != nil {
		t.Fatal(err)
	}
	expect(t, dir, "(which is /): it is the host's root")
}

func TestBadManifestsAreNamed(t *testing.T) {
	laughs := "a0: &a0 {env: [" + strings.Repeat("{name: a},", 999) +
		"]}\nkind: Pod\nspec: {containers: [" + strings.Repeat("*a0,", 999) + "]}"
	var wide strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&wide, "k%d: 1\n", i)
	}
	for _, c := range []struct{ content, want string }{
		{"", "there is no pod"},
		{"kind: Service\n---\n---\nkind: Job", "there is no pod"},
		{"kind: Pod\n\tspec:", "pod.yaml: line 2: "},
		{"kind: Pod\nspec:\n  hostPID: [true]", "pod.yaml: line 3: unexpected seq"},
		{"\xff\x00", "not text"},
		{`{"ociVersion": "1.3.0"}`, "must be named config.json"},
		{
			"{kind: Pod, spec: {containers: [{name: c, resources: {limits: {memory: 1GB}}}]}}",
			`container c: resources.limits.memory: "1GB" is not a quantity`,
		},
		{"{kind: Pod, spec: {containers: [{resources: {limits: {cpu: 1e999999999}}}]}}", "not a quantity"},
		{"{kind: Pod, spec: {containers: [" + strings.Repeat("{},", 1025) + "]}}", "more than 1024 containers"},
		{laughs, "once aliases are followed"},
		{"&a {items: [*a]}", "once aliases are followed"},
		{wide.String(), "more than 4096 keys"},
		{strings.Repeat(" ", 5<<20), "larger than"},
	} {
		_, err := explained(t, fileOf(t, "pod.yaml", c.content))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80q: got %v, want %s", c.content, err, c.want)
		}
	}
}
