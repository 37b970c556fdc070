package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/internal/node/monitorapi"
	"hardened/internal/undo"
	"hardened/policy"
	"hardened/runtime/internal/bundle"
	"hardened/runtime/internal/cgroupfiles"
	"hardened/runtime/internal/host"
	"hardened/runtime/internal/libct"
	"maps"
	"slices"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/runc/libcontainer/configs"
	"github.com/opencontainers/runtime-spec/specs-go"
)

// UpdateOptions describe a change to a container's resources. What they leave out stays as it is.
type UpdateOptions struct {
	Resources *specs.LinuxResources
	// L3CacheSchema and MemoryBandwidthSchema are for a container that was created with Intel RDT.
	L3CacheSchema, MemoryBandwidthSchema string
}

// Update changes a container's resources, within its ceilings. After an error nothing has changed.
// If policy refuses, the error is a [hardened/policy.Refusal].
func (c *Container) Update(options UpdateOptions) (err error) {
	if err := bundle.CheckSize("the update", options.Resources); err != nil {
		return err
	}
	lock, err := c.lockSteps()
	if err != nil {
		return err
	}
	defer lock.Close()
	node, err := host.Node()
	if err = cmp.Or(err, c.rereadTerms()); err != nil {
		return err
	}
	terms, changes, err := c.saved.Terms.Update(options.Resources, node)
	if err != nil {
		recordRefusal(c.request(monitorapi.RefuseUpdate), "an update", err)
		return err
	}
	before, err := c.configWith(c.saved.Terms, UpdateOptions{})
	if err != nil {
		return err
	}
	after, err := c.configWith(terms, options)
	if err != nil {
		return err
	}

	var done undo.Stack
	defer done.RunIfFailed(&err)
	// The file comes before the kernel, where a lower limit may kill a process for good.
	oldTerms := c.saved.Terms
	if err := c.saveTerms(terms); err != nil {
		return err
	}
	done.Push(func() { err = errors.Join(err, c.saveTerms(oldTerms)) })
	dirs := slices.Collect(maps.Values(c.CgroupFolders()))
	files := cgroupfiles.Take(dirs, slices.Collect(maps.Keys(terms.Resources.Unified)))
	done.Push(func() { err = errors.Join(err, c.setBack(before, files)) })
	if err := libct.SetResources(c.inner, after); err != nil {
		return err
	}

	// The kernel may turn an update down, so it is recorded last.
	request := c.request(monitorapi.Update)
	request.Limits = &terms.Limits
	request.Changes = changes
	_, err = requestAdmission(request)
	return err
}

// configWith returns a copy of libcontainer's config that has the resources of some terms.
func (c *Container) configWith(terms policy.Terms, options UpdateOptions) (config configs.Config, err error) {
	config = c.inner.Config()
	cgroup := *config.Cgroups
	if cgroup.Resources, err = libct.Resources(terms.Resources); err != nil {
		return config, err
	}
	cgroup.Devices = config.Cgroups.Devices
	config.Cgroups = &cgroup
	if options.L3CacheSchema != "" || options.MemoryBandwidthSchema != "" {
		if config.IntelRdt == nil {
			return config, errors.New("updating a non-existent Intel RDT configuration is not supported")
		}
		config.IntelRdt = new(*config.IntelRdt)
		config.IntelRdt.L3CacheSchema = cmp.Or(options.L3CacheSchema, config.IntelRdt.L3CacheSchema)
		config.IntelRdt.MemBwSchema = cmp.Or(options.MemoryBandwidthSchema, config.IntelRdt.MemBwSchema)
	}
	return config, nil
}

// setBack undoes an update, in the kernel and in what libcontainer and systemd remember.
func (c *Container) setBack(config configs.Config, files cgroupfiles.Snapshot) error {
	if config.Cgroups.Systemd && cgroups.IsCgroup2UnifiedMode() {
		config.Cgroups.Unified = files.Changed() // or systemd would write the new values again at its next reload
	}
	_ = files.Restore()                     // so that no new value stands in the way of an old one
	_ = libct.SetResources(c.inner, config) // it may fail to save its state, as it did before
	if err := files.Restore(); err != nil {
		return fmt.Errorf("put the old limits back: %w", err)
	}
	return nil
}

func (c *Container) saveTerms(terms policy.Terms) error {
	next := *c.saved
	next.Terms = terms
	if err := next.write(c.dir); err != nil {
		return err
	}
	c.saved.Terms = terms
	return nil
}

// rereadTerms leaves the rest of what is saved alone, which never changes and may be in use.
func (c *Container) rereadTerms() error {
	newest, err := readSaved(c.dir)
	if err = cmp.Or(c.savedErr, err); err == nil {
		c.saved.Terms = newest.Terms
	}
	return err
}
