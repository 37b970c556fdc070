package runtime

import (
	"hardened/internal/kube"
	"hardened/internal/node/rootfile"
	"hardened/policy"
	"hardened/runtime/internal/bundle"
	"hardened/runtime/internal/host"
	"os"
	"path/filepath"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Node describes this machine as the runtime would find it. It needs no root.
func Node() (policy.Node, error) {
	node, err := host.Node()
	if os.Geteuid() != 0 { // the caller's own bounds are not the runtime's
		node.MaxOpenFiles = node.Size.OpenFiles
		node.MinOOMScore = host.LowestOOMScore
	}
	return node, err
}

// Preview decides on a bundle as Create would under a config, and creates nothing. It needs neither root nor
// the monitor. It returns the request whenever that could be read. If policy refuses, the error is a [policy.Refusal].
func (r *Runtime) Preview(config *policy.Config, dir string) (request *specs.Spec, plan *policy.Plan, err error) {
	var known facts
	if known.config, err = rootfile.NewConfig(config, nil); err != nil {
		return nil, nil, err
	}
	if known.node, err = Node(); err != nil {
		return nil, nil, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, nil, err
	}
	if request, err = bundle.Load(dir); err != nil {
		return nil, nil, err
	}
	known.engine = kube.ClaimedEngine(request.Annotations) // nothing is granted, so its word will do
	profile, err := r.chooseProfile(request, known)
	if err != nil {
		return request, nil, err
	}
	surveyed := policy.Request{Spec: request}
	if _, err = r.surveyHost(&surveyed, profile, known); err == nil {
		plan, err = profile.Plan(surveyed, known.node)
	}
	return request, plan, err
}
