package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// CallerKind says through what a container was asked for. The empty kind is any other engine, or a bare bundle.
type CallerKind string

// The kinds of caller.
const (
	DockerCaller  CallerKind = "docker"
	ComposeCaller CallerKind = "compose"
	PodCaller     CallerKind = "pod"
	SandboxCaller CallerKind = "sandbox"
	// BuildCaller is BuildKit, in Docker or on its own.
	BuildCaller CallerKind = "build"
)

// Caller is who asks for a container, as its engine vouches. It decides which exceptions apply, and in whose words
// a fix is given.
type Caller struct {
	Kind CallerKind `json:"kind,omitempty"`
	// Image is the image's name as it was given to Docker.
	Image string `json:"image,omitempty"`
	// Service is Compose's "project/service".
	Service string `json:"service,omitempty"`
	// Namespace is a pod's.
	Namespace string `json:"namespace,omitempty"`
	// HasNoNetwork means that Docker has put it on no network. Another program may have, as with cri-dockerd's pods.
	HasNoNetwork bool `json:"-"`
}

// Origin is what a fix must know of one container's profile. It decides nothing.
type Origin struct {
	Caller Caller `json:"caller,omitzero"`
	// File has the profile's table, or would take it. It is empty if an exception would outrank an edit there.
	// For a sandbox, it is the last file with a [sandbox] table.
	File string `json:"file,omitempty"`
	// DropIn is the file that is suggested for exceptions.
	DropIn string `json:"drop_in,omitempty"`
	// Asked are the keys whose values the request chose, such as "limits.memory", and the capabilities that it added.
	Asked []string `json:"asked,omitempty"`
	// Mounts has the root and each mount that the filesystem mode covers, and whether the request left it writable.
	Mounts map[string]bool `json:"mounts,omitempty"`
	// Filtered are the calls that the floor reports, and that the request's own filter denies too.
	Filtered []string `json:"filtered,omitempty"`
	// Denied are the entries of network.deny that the request added.
	Denied []Destination `json:"denied,omitempty"`
	// Scope names the one that the whole container is in, if it has hosts of its own.
	Scope string `json:"scope,omitempty"`
	// Language names a sandbox's, if its LanguageLimits take the place of the profile's.
	Language       string    `json:"language,omitempty"`
	LanguageLimits Allowance `json:"language_limits,omitzero"`
}

// EveryCaller is the selector of an exception that is for all of a profile's containers.
const EveryCaller = "all"

const (
	defaultTag     = ":latest"
	exceptionsFile = "conf.d/exceptions.toml"
	validSelectors = `all, sandbox, build, "image:NAME", "service:PROJECT/SERVICE" or "namespace:NAME"`
)

// isSelector reports whether the kind's own name selects its containers.
func (k CallerKind) isSelector() bool { return k == SandboxCaller || k == BuildCaller }

// Selectors lists those that match the caller, from the widest to the narrowest.
func (c Caller) Selectors() []string {
	selectors := []string{EveryCaller}
	if c.Kind.isSelector() {
		return append(selectors, string(c.Kind))
	}
	image := strings.TrimSuffix(c.Image, defaultTag)
	for _, part := range [][2]string{{"image", image}, {"service", c.Service}, {"namespace", c.Namespace}} {
		if part[1] != "" {
			selectors = append(selectors, part[0]+":"+strings.ToLower(part[1]))
		}
	}
	return selectors
}

// ParseCaller returns a caller that some selectors of exceptions match, such as "image:nginx".
func ParseCaller(selectors ...string) (caller Caller, _ error) {
	for _, selector := range selectors {
		switch kind, name, _ := strings.Cut(selector, ":"); {
		case !isSelector(selector):
			return Caller{}, fmt.Errorf("%.64q is none of %s", selector, validSelectors)
		case kind == "image":
			caller.Image = name
		case kind == "service":
			caller.Service = name
		case kind == "namespace":
			caller.Namespace = name
		case CallerKind(kind).isSelector():
			caller.Kind = CallerKind(kind)
		}
	}
	return caller, nil
}

// Narrowest returns the last of the selectors, which is the one that a fix has.
func (c Caller) Narrowest() string {
	selectors := c.Selectors()
	return selectors[len(selectors)-1]
}

func isSelector(text string) bool {
	kind, name, _ := strings.Cut(text, ":")
	if kind == "service" {
		return strings.Count(strings.Trim(name, "/"), "/") == 1
	}
	return text == EveryCaller || CallerKind(text).isSelector() ||
		(kind == "image" || kind == "namespace") && name != "" && !strings.Contains(name, "*")
}

// option is one setting of a request, as each kind of caller writes it. Any other caller gets Docker's words.
type option struct{ docker, compose, pod string }

var (
	privilegedOption = option{"--privileged", "privileged: true", "securityContext.privileged"}
	capabilityOption = option{"--cap-add %s", "cap_add: [%s]", "securityContext.capabilities.add: [%s]"}
	memoryOption     = option{"--memory %dm", "mem_limit: %dm", "resources.limits.memory: %dMi"}
	tasksOption      = option{"--pids-limit %s", "pids_limit: %s", "the annotation hardened.limits.tasks: \"%s\""}
	annotationOption = option{"--annotation %s=%s", "annotations: {%s: %q}", "the annotation %s: %q"}
	readOnlyOption   = option{":ro", ":ro", "readOnly: true"}
	rootOption       = option{"--read-only", "read_only: true", "securityContext.readOnlyRootFilesystem"}
	terminalOption   = option{"--tty", "tty: true", "tty: true"}
	stdinOption      = option{"--interactive", "stdin_open: true", "stdin: true"}
	ownUsersOption   = option{"userns-remap in daemon.json", "userns-remap in daemon.json", "hostUsers: false"}
	groupOption      = option{"--group-add %s", "group_add: [%s]", "securityContext.supplementalGroups: [%s]"}
	oomOption        = option{"--oom-kill-disable", "oom_kill_disable", "disableOOMKiller"}
	noFilterOption   = option{
		"--security-opt seccomp=unconfined", "security_opt: [seccomp=unconfined]",
		"securityContext.seccompProfile.type: Unconfined",
	}
	noNewPrivilegesOption = option{
		"--security-opt no-new-privileges", "security_opt: [no-new-privileges]",
		"securityContext.allowPrivilegeEscalation: false",
	}

	hostNamespaceOptions = map[string]option{
		"network": {"--network host", "network_mode: host", "hostNetwork: true"},
		"pid":     {"--pid host", "pid: host", "hostPID: true"},
		"ipc":     {"--ipc host", "ipc: host", "hostIPC: true"},
		"uts":     {"--uts host", "uts: host", "hostNetwork: true"},
	}
)

// inBuilds has the options that a build writes otherwise than Docker's run.
var inBuilds = map[option]string{
	privilegedOption:                "RUN --security=insecure",
	hostNamespaceOptions["network"]: "--network=host, or buildkitd's default",
	hostNamespaceOptions["pid"]:     "buildkitd's noProcessSandbox",
}

// spell writes an option in the words of the profile's caller.
func (p *Profile) spell(o option, args ...any) string {
	switch p.Origin.Caller.Kind {
	case ComposeCaller:
		return fmt.Sprintf(o.compose, args...)
	case PodCaller:
		return fmt.Sprintf(o.pod, args...)
	case BuildCaller:
		return fmt.Sprintf(cmp.Or(inBuilds[o], o.docker), args...)
	}
	return fmt.Sprintf(o.docker, args...)
}

func (p *Profile) isSandbox() bool { return p.Origin.Caller.Kind == SandboxCaller }

// isLauncher reports whether the container is a sandbox that is not a lasting one.
func (p *Profile) isLauncher() bool { return p.isSandbox() && p.Route == nil }

func (p *Profile) wasAsked(key string) bool { return slices.Contains(p.Origin.Asked, key) }

func (p *Profile) noteAsked(key string) {
	p.Origin.Asked = appendNew(slices.Clip(p.Origin.Asked), key)
}
