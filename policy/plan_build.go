package policy

import (
	"fmt"
	"hardened/internal/codes"
	"hardened/policy/internal/tomltree"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

const (
	// traceSocket is where buildkitd offers every step its collector of traces.
	traceSocket = "/dev/otel-grpc.sock"
	// agentFolder begins the name of the folder that BuildKit makes for each RUN --mount=type=ssh.
	agentFolder = ".buildkit-ssh-sock"

	bridgeAdvice = `or leave that out, and give buildkitd networkMode = "bridge" under [worker.oci]`
)

// traceVariables send a program's traces to traceSocket.
var traceVariables = []string{
	"OTEL_TRACES_EXPORTER=otlp", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=grpc",
	"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=unix://" + traceSocket,
}

func (p *Profile) isBuild() bool { return p.Origin.Caller.Kind == BuildCaller }

// CheckBuildStep refuses a profile under which a step would make another layer than under runc, since BuildKit would
// cache that layer for every later build. The error is a [Refusal].
func (p *Profile) CheckBuildStep() error {
	var what []string
	var edits []Edit
	if p.Filesystem.IsRestricted() {
		what = append(what, "filesystem.mode = "+tomltree.Format(string(p.Filesystem.Mode)))
		edits = p.modeFix(FilesystemWritable).Edits
	}
	if p.Limits.Scratch > 0 {
		what = append(what, "limits.scratch")
		edits = append(edits, set("limits.scratch", `"none"`))
	}
	if len(edits) == 0 {
		return nil
	}
	const why = "all that a step writes must reach its layer"
	return Refuse(codes.Volume, "a build step under "+strings.Join(what, " and "), why, p.edit(edits...))
}

// planBuildStep comes before the decision on the mounts.
func (pl *planner) planBuildStep(plan *Plan, _ *Request) error {
	if !pl.profile.isBuild() {
		return nil
	}
	spec := plan.Spec
	at := slices.IndexFunc(spec.Mounts, func(m specs.Mount) bool { return m.Destination == traceSocket })
	if at >= 0 && !slices.Contains(pl.profile.Permit.Mounts, spec.Mounts[at].Source) {
		fix := pl.profile.edit(add("permit.mounts", pl.profile.Permit.Mounts, spec.Mounts[at].Source))
		const why = "buildkitd adds it unasked, and passes on what a step sends there"
		pl.changed(inMounts, why, "left out the socket for traces").undoneBy(fix)
		spec.Mounts = slices.Delete(slices.Clone(spec.Mounts), at, at+1)
		spec.Process = new(*spec.Process)
		spec.Process.Env = missingFrom(traceVariables, spec.Process.Env)
	}
	return pl.profile.CheckBuildStep()
}

// checkLayers decides on the overlay through which BuildKit shows a step another stage, an image or a cache.
// Like the root, it is made of the engine's own snapshots: a Dockerfile can name no path of the host.
func (pl *planner) checkLayers(plan *Plan, mount specs.Mount) error {
	if !plan.HasPrivateUsers {
		return nil
	}
	what := fmt.Sprintf("a RUN --mount of several layers at %s", mount.Destination)
	return pl.profile.RefusePrivateUsers(what, "its layers are not id-mapped", "COPY --from works")
}

// isAgentSocket reports whether a path is one through which BuildKit lends a step the SSH agent of the build's client.
func (p *Profile) isAgentSocket(source HostPath) bool {
	return p.isBuild() && source.IsSocket && strings.HasPrefix(path.Base(path.Dir(source.Resolved)), agentFolder)
}

// refuseAgentSocket permits the folder above, since the socket's own has a new name each time.
func (p *Profile) refuseAgentSocket(source HostPath) error {
	fix := p.edit(add("permit.mounts", p.Permit.Mounts, path.Dir(path.Dir(source.Resolved))))
	fix.Advice = "BuildKit makes such sockets there, and a step can mount no other path of the host"
	return Refuse(codes.Mount, "an SSH agent (RUN --mount=type=ssh)", "the step could sign with its keys", fix)
}
