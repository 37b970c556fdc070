package policy

import (
	"crypto/sha256"
	"fmt"
	"hardened/internal/environ"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Trust says where, in a container's own files, the certificate of its gate goes.
type Trust struct {
	// Folders hold the image's trust stores. Each is covered by a copy in memory, so that the image stays as it is.
	Folders []string `json:"folders,omitempty"`
	// Extended maps each file to be made in [TrustFolder] to the user's own file of roots that it extends.
	Extended map[string]string `json:"extended,omitempty"`
	// Identity is the same each time that a container starts, and so is the authority that the node derives from it.
	Identity string `json:"identity,omitempty"`
}

// Files that a container has if its gate ends TLS. They are in /dev, which is no part of any image or volume.
const (
	TrustFolder = "/dev/hardened"
	// TrustedAuthority is the gate's certificate alone.
	TrustedAuthority = TrustFolder + "/gate.pem"
	// TrustedBundle is the image's roots, with the gate's.
	TrustedBundle = TrustFolder + "/roots.pem"
)

// trustVariables are for the programs that bring roots of their own, with the file for each.
var trustVariables = [][2]string{
	{"SSL_CERT_FILE", TrustedBundle},
	{"CURL_CA_BUNDLE", TrustedBundle},
	{"GIT_SSL_CAINFO", TrustedBundle},
	{"REQUESTS_CA_BUNDLE", TrustedBundle},
	{"PIP_CERT", TrustedBundle},
	{"AWS_CA_BUNDLE", TrustedBundle},
	{"CARGO_HTTP_CAINFO", TrustedBundle},
	{"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", TrustedBundle},
	{"NODE_EXTRA_CA_CERTS", TrustedAuthority},
	{"DENO_CERT", TrustedAuthority},
}

// TrustAnchorFolders are those from which a distribution's own tool rebuilds its stores.
func TrustAnchorFolders() []string {
	return []string{
		"/usr/local/share/ca-certificates", "/etc/pki/ca-trust/source/anchors", "/etc/pki/trust/anchors",
		"/etc/ca-certificates/trust-source/anchors",
	}
}

// outranked lists, for some of those, the variables that a program reads only in its absence.
// If the user has set one of them, ours would hide the user's roots.
var outranked = map[string][]string{
	"CURL_CA_BUNDLE": {"SSL_CERT_FILE", "SSL_CERT_DIR"}, "REQUESTS_CA_BUNDLE": {"CURL_CA_BUNDLE"},
	"PIP_CERT": {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}, "AWS_CA_BUNDLE": {"REQUESTS_CA_BUNDLE"},
}

// TrustStorePatterns are globs for the folders in which an image may keep its roots.
// They are none if the profile's gate ends no TLS. The caller puts those that exist in [Request.TrustStores].
// They are none for a build step either: what it wrote to a copy would be lost, and what it built from one would carry
// the gate's certificate into the image.
func (p *Profile) TrustStorePatterns(process *specs.Process) []string {
	if p.Network.Mode != NetworkAllowlist || len(p.Credentials)+len(p.Network.Rules) == 0 || p.isBuild() {
		return nil
	}
	patterns := append(TrustAnchorFolders(),
		"/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust/extracted", "/var/lib/ca-certificates",
		"/etc/ca-certificates/extracted")
	if home := environ.Get(process.Env, "JAVA_HOME"); path.IsAbs(home) {
		patterns = append(patterns, path.Join(home, "lib/security"), path.Join(home, "jre/lib/security"))
	}
	return append(patterns, "/usr/lib/jvm/*/lib/security", "/opt/java/*/lib/security", "/opt/*/lib/jvm/lib/security")
}

// planTrust comes after the decision on the request's own mounts.
func (pl *planner) planTrust(plan *Plan, request *Request) error {
	if len(plan.Egress.Inspected()) == 0 {
		return nil
	}
	trust := &Trust{Folders: request.TrustStores, Extended: map[string]string{}}
	trust.Identity = fmt.Sprintf("%x", sha256.Sum256([]byte(request.Nonce)))
	folders := append([]string{TrustFolder}, trust.Folders...)
	for _, folder := range folders { // which the runtime fills
		plan.Spec.Mounts = append(plan.Spec.Mounts, tmpfs(folder, "mode=755", "nosuid", "nodev", "noexec", "size=32m"))
	}
	if pl.task.Filesystem.IsRestricted() {
		pl.task.Sealed = append(pl.task.Sealed, folders...)
	}
	isSet := func(name string) bool { return environ.Get(plan.Spec.Process.Env, name) != "" }
	for _, known := range trustVariables {
		if !isSet(known[0]) && slices.ContainsFunc(outranked[known[0]], isSet) {
			continue
		}
		own := environ.Get(plan.Spec.Process.Env, known[0])
		variable := Variable{Name: known[0], Value: known[1], Yields: true, Original: own}
		if own != "" {
			if !path.IsAbs(own) {
				own = path.Join(plan.Spec.Process.Cwd, own)
			}
			variable.Value = path.Join(TrustFolder, strings.ToLower(variable.Name)+".pem")
			trust.Extended[variable.Value] = own
		}
		pl.variables = append(pl.variables, variable)
	}
	plan.Egress.Trust = trust
	pl.changed(inMounts, "the gate ends TLS for some hosts",
		"added the gate's certificate to %s", strings.Join(folders, ", "))
	return nil
}
