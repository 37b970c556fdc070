package container

import (
	"hardened/hooks/internal/keeper"
	"hardened/internal/node/monitorapi"
	"maps"
	"slices"
)

// bucketPrefix and a token name a container's bucket in the keeper.
const bucketPrefix = "container "

// savedRegistration is put last, so that a container which has one has all that it needs.
// With it go the files of its cgroup, and then those that it names.
type savedRegistration struct {
	Request  monitorapi.Request `json:"Request"`
	Files    []string           `json:"Files"`
	InitPID  int                `json:"InitPID"`
	CgroupID uint64             `json:"CgroupID"`
}

func (c *Container) saveRegistration(request monitorapi.Request) {
	files := maps.Clone(c.rulesets)
	maps.Copy(files, c.files)
	request.Files = nil
	saved := savedRegistration{request, slices.Sorted(maps.Keys(files)), c.init.PID, c.cgroup.ID}
	fds := keeper.FDs(c.cgroup.Files()...)
	for _, role := range saved.Files {
		fds = append(fds, keeper.FDs(files[role])...)
	}
	c.saveInit()
	c.saved.Put("registration", saved, fds...)
}

func (c *Container) saveInit() { c.saved.Put("init", nil, keeper.FDs(c.init.Files()...)...) }
