// Package idmap gives a container a user namespace that its engine knows nothing of.
//
// The engine has prepared everything for a root that is the node's: the owners of the files, the folders on the way to
// them, and the namespaces of a pod. So the runtime, which is that root, makes id-mapped copies of the mounts and does
// whatever else the container's root may not. Init puts the copies in place, and libcontainer then builds the container
// as it would any other. No file changes its owner.
package idmap

import (
	"errors"
	"fmt"
	"hardened/internal/codes"
	"hardened/policy"
	"hardened/runtime/internal/idrange"
	"slices"

	devices "github.com/opencontainers/cgroups/devices/config"
	"github.com/opencontainers/runc/libcontainer/configs"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// Request asks for the namespace of a container whose plan has [policy.Plan.HasPrivateUsers].
type Request struct {
	Plan   *policy.Plan
	Ranges idrange.Table
	// Holder is the container's state folder.
	Holder string
	// Pod names the pod, if the namespaces that its containers join do not show which they are.
	Pod string
	// ViewProgram is the monitor's, if the engine uses its own mount of the root while the container lives.
	ViewProgram string
}

// Users is a container's user namespace, while the container is being created.
type Users struct {
	Request
	// namespace is the container's. No process is in files, which has the mappings for its mounts.
	namespace, files *namespace
	// foreign has the path of each namespace in which the container's root is not privileged. The host's has none.
	foreign map[specs.LinuxNamespaceType]string
	// sources are the mounts that Translate has promised, and sysctls the settings that it has taken over.
	sources []source
	sysctls map[string]string
}

// joinable are the namespaces whose owner matters, beginning with the one that cannot do without its owner.
var joinable = []specs.LinuxNamespaceType{
	specs.PIDNamespace, specs.IPCNamespace, specs.NetworkNamespace, specs.UTSNamespace,
}

// Open leases a range of ids, which the caller releases, also after an error. A container that joins a namespace
// of another with private users gets that one's range, as those of a pod do.
func Open(request Request) (_ *Users, err error) {
	u := &Users{Request: request, foreign: map[specs.LinuxNamespaceType]string{}}
	defer func() {
		if err != nil {
			u.Close()
		}
	}()
	for _, kind := range joinable {
		if err := u.consider(kind); err != nil {
			return nil, err
		}
	}
	if _, isForeign := u.foreign[specs.PIDNamespace]; isForeign {
		return nil, u.Plan.Profile.RefusePrivateUsers("the pid namespace of a container that has other users",
			"only that one's root can mount its /proc", "it is safer to start both under this profile")
	}
	switch {
	case u.namespace == nil:
		err = u.makeNamespace()
	case !u.sharesProcesses():
		err = u.widen()
	}
	if err != nil {
		return nil, err
	}
	u.noteStrangers()
	return u, u.namespace.mappings.check(u.Plan.Profile, neededIDs(u.Plan.Spec))
}

// consider joins the owner of one of the container's namespaces, or notes that the namespace is foreign.
func (u *Users) consider(kind specs.LinuxNamespaceType) error {
	namespaces := u.Plan.Spec.Linux.Namespaces
	i := slices.IndexFunc(namespaces, func(n specs.LinuxNamespace) bool { return n.Type == kind })
	if i < 0 {
		u.foreign[kind] = ""
		return nil
	}
	if namespaces[i].Path == "" {
		return nil
	}
	isOurs, err := u.join(namespaces[i].Path)
	if !isOurs {
		u.foreign[kind] = namespaces[i].Path
	}
	return err
}

// join reports whether the owner of a namespace is, or has now become, the container's user namespace.
func (u *Users) join(path string) (bool, error) {
	owner, err := openOwner(path)
	if err != nil {
		return false, err
	}
	defer owner.Close()
	name, err := nameOf(owner)
	if err != nil {
		return false, err
	}
	if u.namespace != nil {
		own, err := nameOf(u.namespace.file)
		return own == name, err
	}
	joined, err := openNamespace(int(owner.Fd()))
	if errors.Is(err, unix.EINVAL) { // we are in it already
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("enter the user namespace that owns %s: %w", path, err)
	}
	first, _ := joined.mappings.onNode(0)
	isOurs, err := u.Ranges.Join(u.claim(name), first)
	if !isOurs {
		joined.close()
		return false, err
	}
	u.namespace = joined
	return true, nil
}

func (u *Users) claim(namespace string) idrange.Claim {
	if u.Pod != "" {
		return idrange.Claim{Holder: u.Holder, Group: "pod:" + u.Pod}
	}
	return idrange.Claim{Holder: u.Holder, Group: namespace}
}

// renew puts a namespace that has no ids yet in the place of any other, and returns its name.
func (u *Users) renew() (name string, err error) {
	u.namespace.close()
	if u.namespace, err = openNamespace(-1); err != nil {
		fix := &policy.Fix{Advice: "raise the sysctl user.max_user_namespaces"}
		return "", policy.Refuse(codes.Node, "a user namespace", fmt.Sprint("the kernel makes none: ", err), fix)
	}
	return nameOf(u.namespace.file)
}

func (u *Users) makeNamespace() error {
	name, err := u.renew()
	if err != nil {
		return err
	}
	lease := u.Ranges.Reserve // a namespace's name may have been a stopped container's
	if u.Pod != "" {
		lease = u.Ranges.Share
	}
	first, err := lease(u.claim(name))
	if errors.Is(err, idrange.ErrExhausted) {
		advice := fmt.Sprintf("give the name %s more ids in /etc/subuid, %d for each container or pod, "+
			"or stop one that has a range", idrange.Owner, idrange.Size)
		return policy.Refuse(codes.NoIDs, "a private user namespace", err.Error(), &policy.Fix{Advice: advice})
	}
	if err != nil {
		return err
	}
	return u.namespace.setMappings(ordinaryMappings(first).with(wantedIDs(u.Plan)))
}

// sharesProcesses means that the container must stay in the user namespace that it has joined, to mount its /proc.
func (u *Users) sharesProcesses() bool {
	return slices.ContainsFunc(u.Plan.Spec.Linux.Namespaces, func(n specs.LinuxNamespace) bool {
		return n.Type == specs.PIDNamespace && n.Path != ""
	})
}

// widen leaves a joined user namespace that lacks some ids for a new one on the same range, since mappings never
// change. A pod's first container comes with few of the ids that the others need.
func (u *Users) widen() error {
	wider := u.namespace.mappings.with(wantedIDs(u.Plan))
	if len(wider) == len(u.namespace.mappings) {
		return nil
	}
	for _, joined := range u.Plan.Spec.Linux.Namespaces {
		if joined.Path != "" {
			u.foreign[joined.Type] = joined.Path
		}
	}
	name, err := u.renew()
	if err != nil {
		return err
	}
	first, _ := wider.onNode(0)
	return errors.Join(u.Ranges.Regroup(u.claim(name), first), u.namespace.setMappings(wider))
}

// Translate returns the plan's request as libcontainer must see it. It needs [Users.Mounts] and [Users.SetSysctls].
func (u *Users) Translate() *specs.Spec {
	spec := *u.Plan.Spec
	spec.Linux = new(*spec.Linux)
	spec.Linux.Namespaces = slices.Clone(spec.Linux.Namespaces)
	for i, namespace := range spec.Linux.Namespaces {
		if namespace.Type == specs.UserNamespace {
			spec.Linux.Namespaces[i].Path = u.namespace.path("ns/user")
		}
	}
	spec.Linux.UIDMappings, spec.Linux.GIDMappings = nil, nil
	u.translateMounts(&spec)
	u.translateDevices(&spec)
	u.translateSysctls(&spec)
	return &spec
}

// Withhold removes from libcontainer's settings what we see to. It comes after libcontainer has checked that each
// sysctl belongs to a namespace of the container's, and has added its own devices, which would cover the request's.
func (u *Users) Withhold(config *configs.Config) {
	for name := range u.sysctls {
		delete(config.Sysctl, name)
	}
	for _, requested := range u.Plan.Spec.Linux.Devices {
		covers := func(standard *devices.Device) bool { return standard.Path == requested.Path }
		config.Devices = slices.DeleteFunc(config.Devices, covers)
	}
}

// Close is called once init is in the namespace. A nil Users has nothing to close.
func (u *Users) Close() {
	if u != nil {
		u.namespace.close()
		u.files.close()
	}
}
