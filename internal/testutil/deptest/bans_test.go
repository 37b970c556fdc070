package deptest

import (
	"slices"
	"strings"
	"testing"
)

const (
	cli  = "./cmd/hardened"
	shim = "./cmd/containerd-shim-hardened-v1"

	modelClient = "hardened/internal/llm"
)

// bans keep packages from others. Tests are free of them.
var bans = []struct {
	why string
	// from has patterns and banned has import paths, with spaces between them.
	from, banned string
	// isDirect lets the packages reach what is banned through another.
	isDirect bool
}{
	{why: "imports run from hooks to policy", from: "./policy/...", banned: "hardened/hooks"},
	{why: "imports run from runtime to hooks to policy", from: "./policy/... ./hooks/...", banned: "hardened/runtime"},
	{why: "imports run from sandbox to runtime", from: "./runtime/...", banned: "hardened/sandbox"},
	{
		why:  "the runtime needs only the monitor's client and the record types",
		from: "./runtime/...", banned: "hardened/hooks hardened/hooks/monitor",
	},
	{why: "the monitor runs no container", from: "./cmd/hardenedd", banned: "hardened/runtime"},
	{why: "every gate is this program", from: "./cmd/hardenedd", banned: "github.com/vishvananda/netlink"},
	{why: "it is shipped", from: cli + " " + shim + " ./cmd/hardenedd", banned: "testing"},

	{
		why:  "policy only decides",
		from: "./policy/...", banned: "github.com/opencontainers/runc/libcontainer runtime/cgo net os/exec",
	},
	{
		why:  "it only decides",
		from: "./policy/... ./hooks/internal/assess", banned: "os io/fs path/filepath", isDirect: true,
	},
	{
		why:  "clients build it on macOS and Windows",
		from: "./sandbox/client ./policy ./hooks/record", banned: "golang.org/x/sys/unix",
	},

	{
		why:  "the runtime starts several times for each container, and pays for all that it links",
		from: cli,
		banned: "hardened/hooks/monitor hardened/runtime/shim hardened/sandbox " +
			"github.com/cilium/ebpf github.com/hanwen/go-fuse/v2/fuse net/http crypto/tls",
	},
	{
		why:    "only the sandbox service pulls images",
		from:   cli + " " + shim + " ./cmd/hardenedd ./cmd/hardened-holder ./cmd/hardened-inside ./sandbox/client",
		banned: "github.com/google/go-containerregistry/pkg/v1",
	},
	{why: "the shim starts for each container", from: shim, banned: "hardened/hooks/monitor"},
	{
		why:  "the holder starts for each lasting sandbox, and again on the way of each of its processes",
		from: "./cmd/hardened-holder",
		banned: "hardened/hooks/monitor hardened/runtime/shim hardened/sandbox testing " +
			"github.com/cilium/ebpf net/http crypto/tls",
	},
	{
		why:  "it runs in each lasting sandbox, and counts against its memory",
		from: "./cmd/hardened-inside", banned: "hardened/runtime hardened/hooks hardened/sandbox testing crypto/tls",
	},

	{
		why: "a model may draft a policy or add a refusal in a gate, and nothing that grants or kills may ask one",
		from: cli + " " + shim + " ./runtime/... ./policy/... " +
			"./hooks/internal/detect ./hooks/internal/assess ./internal/authoring/cases",
		banned: modelClient + " hardened/hooks/internal/egress/modelcheck github.com/sashabaranov/go-openai",
	},
	{why: "it could ask a model with that", from: cli + " ./policy/... ./hooks/internal/detect", banned: "net/http"},
	// The shim has net/http through containerd's packages.
	{why: "it could ask a model with that", from: shim + " ./runtime/...", banned: "net/http", isDirect: true},
}

func TestNothingBannedIsImported(t *testing.T) {
	for _, ban := range bans {
		format := `-f={{.ImportPath}} {{join .Deps " "}}`
		if ban.isDirect {
			format = `-f={{.ImportPath}} {{join .Imports " "}}`
		}
		// This fails for a package that is gone, whose ban would hold for ever.
		banned := list(t, append([]string{"-find"}, strings.Fields(ban.banned)...)...)
		for _, line := range list(t, append([]string{format}, strings.Fields(ban.from)...)...) {
			names := strings.Fields(line)
			for _, name := range names[1:] {
				if slices.Contains(banned, name) {
					t.Errorf("%s imports %s, but %s", names[0], name, ban.why)
				}
			}
		}
	}
}

func TestTheBannedModelClientIsTheOneInUse(t *testing.T) {
	if !slices.Contains(list(t, "-deps", "./cmd/hardened-policy"), modelClient) {
		t.Errorf("compile no longer uses %s", modelClient)
	}
}
