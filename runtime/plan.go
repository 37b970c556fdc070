package runtime

import (
	"errors"
	"hardened/internal/codes"
	"hardened/internal/kube"
	"hardened/internal/layout"
	"hardened/internal/node/enginenames"
	"hardened/internal/node/monitorapi"
	"hardened/internal/node/rootfile"
	"hardened/policy"
	"hardened/runtime/internal/host"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
	"github.com/sirupsen/logrus"
)

// makePlan gathers the facts about the request, and has policy decide on it.
func (c *creation) makePlan() error {
	r := c.runtime
	node, err := host.Node()
	if err = errors.Join(err, host.RequireCgroup2()); err != nil {
		return err
	}
	config, err := r.config(node)
	if err != nil {
		return err
	}
	known := facts{
		config: config,
		node:   node,
		engine: kube.EngineOf(r.root(), c.identity.ID, c.spec),
		docker: enginenames.FindDocker(c.identity.ID, c.spec),
		isStep: c.identity.Step != "",
	}
	profile := c.options.launcherProfile
	if c.options.Choose != nil {
		profile, err = c.options.Choose(config.Config)
	} else if profile == nil {
		profile, err = r.chooseProfile(c.spec, known)
	}
	if err != nil {
		return err
	}
	c.identity.Profile = profile.Name // a refusal is recorded with it

	request := policy.Request{Spec: c.spec, NoPivot: c.options.NoPivot}
	if request.Nonce, err = r.nonce(c.identity.ID, c.spec, profile); err != nil {
		return err
	}
	if request.Descriptors, err = c.options.inherited(c.spec.Process); err != nil {
		return err
	}
	if c.survey, err = r.surveyHost(&request, profile, known); err != nil {
		return err
	}
	if c.plan, err = profile.Plan(request, node); err != nil {
		return err
	}
	logChanges(c.plan.Changes)
	return rootfile.CheckChosenKeys(c.plan.ChosenKeys)
}

// facts are what is known beside the request: the config, the machine, and who is asking.
type facts struct {
	config *rootfile.Config
	node   policy.Node
	engine kube.Engine
	docker enginenames.DockerContainer
	isStep bool
}

func (r *Runtime) chooseProfile(spec *specs.Spec, known facts) (*policy.Profile, error) {
	if known.isStep {
		return known.config.ChooseFor(policy.Caller{Kind: policy.BuildCaller}, r.Profile, nil)
	}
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

// surveyHost adds to a request what the machine shows of it. It changes nothing there.
func (r *Runtime) surveyHost(request *policy.Request, profile *policy.Profile, known facts) (*host.Survey, error) {
	spec := request.Spec
	request.OwnFiles = slices.Concat(known.config.OwnFiles, []string{r.root()})
	if profile.Route != nil { // a lasting sandbox's root lies there, and its caller has no say in its mounts
		request.OwnFiles = slices.DeleteFunc(request.OwnFiles, func(f string) bool { return f == layout.LastingStore })
	}
	request.Devices = host.Devices(profile.Permit.Devices)
	if len(spec.Linux.Devices) > 0 {
		request.Devices = append(request.Devices, host.AllDevices()...)
	}
	request.EnclosingMilliCPUs = host.EnclosingMilliCPUs(spec.Linux.CgroupsPath, r.Systemd)
	request.TrustStores = host.TrustStores(spec, profile.TrustStorePatterns(spec.Process))
	request.HoldsPod = known.engine.IsPause(spec.Annotations)
	request.DockerName = known.docker.Name
	request.InImage = host.InImage(spec.Root.Path, profile.PathsInImage())
	var err error
	if request.HostNamespaces, err = host.Namespaces(spec.Linux.Namespaces); err != nil {
		return nil, err
	}
	survey, err := host.SurveyPaths(request)
	if err == nil && profile.Require.NoServiceAccount {
		err = survey.FindTokens(request)
	}
	return survey, err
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
