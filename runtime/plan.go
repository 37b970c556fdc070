package runtime

import (
	"errors"
	"hardened/hooks/record"
	"hardened/internal/codes"
	"hardened/internal/kube"
	"hardened/internal/node/enginenames"
	"hardened/internal/node/monitorapi"
	"hardened/internal/node/rootfile"
	"hardened/policy"
	"hardened/runtime/internal/host"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/sirupsen/logrus"
)

// plan gathers the facts about a request, and has policy decide. It notes the profile in who as soon as that is known.
func (r *Runtime) plan(who *record.Container, spec *specs.Spec, options CreateOptions) (*policy.Plan, *host.Survey, error) {
	node, err := host.Node()
	if err = errors.Join(err, host.RequireCgroup2()); err != nil {
		return nil, nil, err
	}
	config, err := r.config(node)
	if err != nil {
		return nil, nil, err
	}
	known := facts{config: config, node: node}
	known.engine = kube.EngineOf(r.root(), who.ID, spec)
	known.docker = enginenames.FindDocker(who.ID, spec)
	profile := options.launcherProfile
	if profile == nil {
		if profile, err = r.choose(spec, known); err != nil {
			return nil, nil, err
		}
	}
	who.Profile = profile.Name

	request := policy.Request{Spec: spec, NoPivot: options.NoPivot}
	if request.Nonce, err = r.nonce(who.ID, spec, profile); err != nil {
		return nil, nil, err
	}
	if request.Descriptors, err = options.inherited(spec.Process); err != nil {
		return nil, nil, err
	}
	plan, survey, err := r.decide(profile, request, known)
	if err == nil {
		logChanges(plan.Changes)
	}
	return plan, survey, err
}

// facts are those in which a request is decided.
type facts struct {
	config *rootfile.Config
	node   policy.Node
	engine kube.Engine
	docker enginenames.DockerContainer
}

func (r *Runtime) choose(spec *specs.Spec, known facts) (*policy.Profile, error) {
	if known.engine != "" {
		pod, _ := kube.PodOf(spec.Annotations) // policy refuses annotations that disagree
		caller := policy.Caller{Kind: policy.PodCaller, Namespace: pod.Namespace}
		return known.config.ChooseFor(caller, r.Profile, spec.Annotations)
	}
	// cri-dockerd names the pod in Docker's labels, and an image can too.
	for _, claims := range []map[string]string{spec.Annotations, known.docker.Config.Labels} {
		if err := known.config.RefuseClaimedNamespace(claims); err != nil {
			return nil, err
		}
	}
	return known.config.ChooseFor(known.docker.Caller(), r.Profile, spec.Annotations)
}

// decide adds to a request what the machine shows of it. It changes nothing there.
func (r *Runtime) decide(profile *policy.Profile, request policy.Request, known facts) (_ *policy.Plan, _ *host.Survey, err error) {
	spec := request.Spec
	request.OwnFiles = slices.Concat(known.config.OwnFiles, []string{r.root()})
	request.Devices = host.Devices(profile.Permit.Devices)
	request.EnclosingMilliCPUs = host.EnclosingMilliCPUs(spec.Linux.CgroupsPath, r.Systemd)
	request.TrustStores = host.TrustStores(spec, profile.TrustStorePatterns(spec.Process))
	request.HoldsPod = known.engine.IsPause(spec.Annotations)
	request.InImage = host.InImage(spec.Root.Path, profile.PathsInImage())
	if request.HostNamespaces, err = host.Namespaces(spec.Linux.Namespaces); err != nil {
		return nil, nil, err
	}
	survey, err := host.SurveyPaths(&request)
	if err == nil && profile.Require.NoServiceAccount {
		err = survey.FindTokens(&request)
	}
	if err != nil {
		return nil, nil, err
	}
	plan, err := profile.Plan(request, known.node)
	if err != nil {
		return nil, nil, err
	}
	return plan, survey, nil
}

func logChanges(changes []policy.Change) {
	for _, change := range changes {
		level := logrus.DebugLevel
		if change.Shortfall {
			level = logrus.WarnLevel
		}
		logrus.StandardLogger().Logf(level, "%s: %s", change.What, change.Reason)
	}
}

// recordRefusal tells the monitor why something did not happen. An error
// that is not a refusal is recorded as the reason for refusing what.
func recordRefusal(request monitorapi.Request, what string, cause error) {
	refusal, ok := errors.AsType[*policy.Refusal](cause)
	if !ok {
		refusal = &policy.Refusal{What: what, Why: cause.Error(), Code: codes.Failed}
	}
	request.Refusal = refusal
	if _, err := monitorapi.Call(request); err != nil {
		logrus.Warnf("the refusal is not on record: %v", err)
	}
}
