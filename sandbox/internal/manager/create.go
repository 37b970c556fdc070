package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hardened/internal/node/rootfile"
	"hardened/policy"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/instance"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/roots"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// creation is a create that is under way.
type creation struct {
	view
	ctx    context.Context
	config *rootfile.Config
	spec   lasting.Spec
	// from is nil unless the sandbox starts from a snapshot.
	from    *snapshot
	sandbox *sandbox
	job     holderapi.Job
	// started is just before the monitor begins to count the wall_time.
	started time.Time
}

func (v view) Create(ctx context.Context, spec lasting.Spec) (lasting.Sandbox, error) {
	return call(ctx, v, func(ctx context.Context) (none lasting.Sandbox, err error) {
		c := &creation{view: v, ctx: ctx, spec: spec}
		c.config, err = v.config.Load()
		if err := cmp.Or(checkSpec(spec), err); err != nil {
			return none, err
		}
		if c.from = v.findSnapshot(spec.Template); c.from != nil {
			c.from.files.RLock()
			defer c.from.files.RUnlock()
		}
		if err := c.reserve(); err != nil {
			return none, err
		}
		for _, step := range []func() error{c.admit, c.makeRoot, c.writeKeys, c.start, c.publish} {
			if err = context.Cause(ctx); err == nil { // or nobody would learn its id
				err = step()
			}
			if err != nil {
				c.sandbox.logged(c.sandbox.discard())
				return none, errkind.Classify(err)
			}
		}
		if c.from != nil {
			v.note(c.sandbox, "started it from the snapshot "+c.from.ID)
		}
		return c.sandbox.describe(), nil
	})
}

// reserve chooses the template and the profile, and takes a place in the quotas.
func (c *creation) reserve() error {
	settings := c.config.Sandbox()
	record := sandboxRecord{TimeoutMS: c.spec.TimeoutMS, IdleMS: settings.IdleTime.Milliseconds()}
	record.common = common{Version: recordVersion, Env: map[string]string{}}
	record.Sandbox = lasting.Sandbox{
		ID: instance.NewID(), Owner: c.owner, Metadata: c.spec.Metadata, Created: time.Now().UTC(),
		Template:       cmp.Or(c.spec.Template, lasting.DefaultTemplate),
		PausesOnExpiry: c.spec.PausesOnExpiry, ResumesOnUse: c.spec.ResumesOnUse,
	}
	template, isDefined := settings.Templates[record.Template]
	if c.from != nil {
		template.Profile = c.from.Profile
		record.Template = c.from.Template
		record.Base = c.from.Base
		maps.Copy(record.Env, c.from.Env)
	} else if !isDefined {
		return errkind.NotFound.Errorf("there is no template or snapshot %.64q; the templates are: %s",
			record.Template, strings.Join(slices.Sorted(maps.Keys(settings.Templates)), ", "))
	}
	maps.Copy(record.Env, c.spec.Env)
	if err := holderapi.CheckWords(record.Env, nil); err != nil {
		return err
	}
	record.Profile = strings.ToLower(cmp.Or(c.spec.Profile, template.Profile, lasting.DefaultProfile))
	if err := c.checkProfile(record.Profile); err != nil {
		return err
	}
	c.sandbox = c.newSandbox(record)
	err := c.add(c.sandbox, settings.Sandboxes)
	if err != nil {
		c.sandbox.stop(err) // or the manager's context would keep it
	}
	return err
}

func (c *creation) checkProfile(name string) error {
	if slices.Contains(c.options.Offered, name) {
		return nil
	}
	_, err := c.config.ChooseForSandbox(name)
	listed := c.config.Sandbox().Choices()
	if refusal, ok := errors.AsType[*policy.Refusal](err); ok && !slices.Contains(listed, name) {
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.options.Offered, listed))))
		refusal.Why = "a lasting sandbox may have one of: " + strings.Join(all, ", ")
	}
	return errkind.Classify(err)
}

// add counts paused sandboxes too, since they hold their memory.
func (v view) add(s *sandbox, most int) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	all, own := 0, 0
	for _, other := range v.sandboxes {
		if other.End == nil {
			all++
		}
		if other.End == nil && other.Owner == v.owner {
			own++
		}
	}
	switch {
	case !v.owner.IsOperator && own >= v.options.SandboxesEach:
		return errkind.Busy.Errorf("you have %d lasting sandboxes, which is the most; kill one, "+
			"or have the operator raise --sandboxes-each", own)
	case all >= most:
		return errkind.Busy.Errorf("there are %d lasting sandboxes, which is the most; try again later, "+
			"or have the operator raise sandbox.sandboxes", all)
	}
	v.sandboxes[s.ID] = s
	return nil
}

func (c *creation) admit() (err error) {
	share := c.options.MemoryEach
	if c.owner.IsOperator {
		share = 0
	}
	if err := checkNode(); err != nil {
		return err
	}
	c.job.Cgroup, err = c.cgroups.admit(c.owner, c.sandbox.ID, c.config.Sandbox().Memory, share)
	return err
}

func (c *creation) makeRoot() error {
	s := c.sandbox
	err := os.Mkdir(s.dir(), 0o700)
	switch {
	case err != nil:
	case c.from == nil:
		var base roots.Base
		base, err = c.templates.Prepare(c.ctx, c.config, s.Template)
		s.apply(func(r *sandboxRecord) { r.Base = base })
	case c.findSnapshot(c.from.ID) == nil:
		err = errkind.NotFound.Errorf("the snapshot has just been removed")
	default:
		from := filepath.Join(c.from.dir(), upperName)
		_, err = roots.Copy(c.ctx, filepath.Join(s.dir(), upperName), from, math.MaxInt64)
	}
	if err != nil {
		return err
	}
	return roots.Mount(s.dir(), s.Base)
}

// writeKeys puts them in memory, where only root and so the monitor can read them.
func (c *creation) writeKeys() error {
	folder := holderapi.Folder(c.sandbox.ID)
	err := os.Mkdir(folder, 0o700)
	for i, key := range c.spec.Keys {
		file := filepath.Join(folder, fmt.Sprint("key-", i))
		err = errors.Join(err, os.WriteFile(file, []byte(key.Value), 0o600))
		c.job.Request.Keys = append(c.job.Request.Keys,
			policy.LastingKey{Env: key.Env, File: file, Header: key.Header, Hosts: key.Hosts})
	}
	return err
}

func (c *creation) start() error {
	s, job, request := c.sandbox, &c.job, &c.job.Request
	job.ID = s.ID
	job.Owner = s.Owner.Name
	job.ConfigFile = c.options.ConfigFile
	job.Profile = s.Profile
	job.Root = filepath.Join(s.dir(), "root")
	job.Env = slices.Clone(s.Base.Env)
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		job.Env = append(job.Env, name+"="+s.Env[name])
	}
	request.Allowance = policy.Allowance{Memory: c.spec.MemoryBytes, CPUMS: c.spec.CPUMS, WallMS: c.spec.WallMS}
	request.Network = c.spec.Network
	request.Filesystem = c.spec.Filesystem
	request.Allow = c.spec.Allow
	request.Deny = c.spec.Deny
	request.Service = c.options.Addresses
	c.started = time.Now().UTC()
	// A create that is cut short would go on without us.
	if err := holderapi.Create(context.WithoutCancel(c.ctx), *job); err != nil {
		return err
	}
	_, err := s.open()
	return err
}

// publish lets the owner see the sandbox, and starts its time.
func (c *creation) publish() error {
	s := c.sandbox
	terms, err := s.container.Terms()
	if err != nil {
		return err
	}
	var deadline time.Time
	if terms.Limits.WallMS > 0 {
		deadline = c.started.Add(time.Duration(terms.Limits.WallMS) * time.Millisecond)
	}
	err = s.step(c.ctx, func() error {
		return s.update(func(r *sandboxRecord) {
			r.Limits = terms.Limits
			r.FiltersOutput = terms.Task.Output.Filter
			r.run(deadline)
		})
	})
	if err == nil {
		c.background(s.watch)
	}
	return err
}
