package runtime

import (
	"cmp"
	"errors"
	"hardened/internal/monitorapi"
	"hardened/runtime/internal/bundle"
	"hardened/runtime/internal/convert"
	"hardened/runtime/internal/host"
	"os"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// UpdateOptions describe a change to a container's resources. What they leave out stays as it is.
type UpdateOptions struct {
	Resources *specs.LinuxResources
	// L3CacheSchema and MemoryBandwidthSchema are for a container that was created with Intel RDT.
	L3CacheSchema, MemoryBandwidthSchema string
}

// Update changes a container's resources, within its ceilings. If policy refuses, the error is a [hardened/policy.Refusal].
func (c *Container) Update(options UpdateOptions) error {
	if err := bundle.CheckSize("the update", options.Resources); err != nil {
		return err
	}
	unlock, err := c.lockTerms()
	if err != nil {
		return err
	}
	defer unlock()
	node, err := host.Node()
	if err != nil {
		return err
	}
	terms, changes, err := c.saved.Terms.Update(options.Resources, node)
	if err != nil {
		recordRefusal(c.request(monitorapi.RefuseUpdate), "an update", err)
		return err
	}

	config := c.inner.Config()
	cgroup := *config.Cgroups // the container's own stays as it is, for libcontainer to go back to if this fails
	if cgroup.Resources, err = convert.Resources(terms.Resources); err != nil {
		return err
	}
	cgroup.Devices, cgroup.SkipDevices = config.Cgroups.Devices, true
	config.Cgroups = &cgroup
	if options.L3CacheSchema != "" || options.MemoryBandwidthSchema != "" {
		if config.IntelRdt == nil {
			return errors.New("updating a non-existent Intel RDT configuration is not supported")
		}
		config.IntelRdt = new(*config.IntelRdt)
		config.IntelRdt.L3CacheSchema = cmp.Or(options.L3CacheSchema, config.IntelRdt.L3CacheSchema)
		config.IntelRdt.MemBwSchema = cmp.Or(options.MemoryBandwidthSchema, config.IntelRdt.MemBwSchema)
	}
	err = c.inner.Set(config)
	// libcontainer keeps the config, and starts no exec with this set.
	if cgroup.SkipDevices = false; err != nil {
		return err
	}

	// The kernel may turn an update down, so this one step is recorded after it is taken.
	c.saved.Terms = terms
	request := c.request(monitorapi.Update)
	request.Limits, request.Changes = &terms.Limits, changes
	_, err = obtainClearance(request)
	return errors.Join(c.saved.write(c.dir), err)
}

// lockTerms makes updates take turns. Each sets every limit, and must start from the last one's.
func (c *Container) lockTerms() (unlock func(), err error) {
	dir, err := os.Open(c.dir)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(dir.Fd()), unix.LOCK_EX); err == nil {
		err = c.rereadTerms()
	}
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return func() { _ = dir.Close() }, nil
}

// rereadTerms leaves the rest of what is saved alone, which never changes and may be in use.
func (c *Container) rereadTerms() error {
	newest, err := readSaved(c.dir)
	if err = cmp.Or(c.savedErr, err); err == nil {
		c.saved.Terms = newest.Terms
	}
	return err
}
