// Package container has the containers in the monitor's care. It registers or adopts each, follows it, and ends it.
package container

import (
	"fmt"
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/bpf"
	"hardened/hooks/internal/egress"
	"hardened/hooks/internal/execs"
	"hardened/hooks/internal/keeper"
	"hardened/hooks/internal/live"
	"hardened/hooks/internal/notify"
	"hardened/hooks/internal/proc"
	"hardened/hooks/internal/relay"
	"hardened/hooks/record"
	"hardened/internal/node/monitorapi"
	"hardened/internal/undo"
	"hardened/policy"
	"sync"
)

// Container is one life of a container. All that changes is in its state, or in one of its parts.
type Container struct {
	node  *Node
	token string
	who   record.Container
	spec  *monitorapi.Registration
	saved keeper.Bucket
	state *live.State
	host  Host
	// observing keeps readings of the host in their order, and its handles open meanwhile. See [Container.withHost].
	observing sync.Mutex
	// announced guards the one notice of a kill.
	announced sync.Once

	init       *proc.Process
	cgroup     *proc.Cgroup
	attachment *bpf.Attachment
	// files are the termination log and the guest's report, if it has them.
	files monitorapi.Files
	// rulesets are held for each exec, since they name the very files that were there at the start.
	rulesets monitorapi.Files
	// scopes has the cgroup of each tool scope with hosts of its own.
	scopes map[string]*proc.Cgroup
	// egress has the container's controller, and then those of its scopes.
	egress []*egress.Controller
	relay  *relay.Relay // nil unless the profile limits or filters output
	execs  *execs.Table
	// resources lets go of all these, after the ending or a failure to build.
	resources undo.Stack

	buildErr error
	built    chan struct{} // closed once buildErr is set
	ended    chan struct{} // closed once the ending is on record and the resources are free
	wake     chan struct{} // for enforceBudgets
}

// newContainer puts a container in the node's care, unless the function that builds it fails.
func (n *Node) newContainer(request monitorapi.Request, build func(*Container) error) (*Container, error) {
	c := &Container{
		node: n, token: request.Token, who: request.Container, spec: request.Registration,
		saved: n.store.Bucket(bucketPrefix + request.Token),
		files: monitorapi.Files{}, rulesets: monitorapi.Files{}, scopes: map[string]*proc.Cgroup{},
		built: make(chan struct{}), ended: make(chan struct{}), wake: make(chan struct{}, 1),
	}
	c.buildErr = build(c)
	if c.buildErr == nil {
		n.add(c)
	}
	close(c.built)
	if c.buildErr != nil {
		c.saved.Close()
		c.resources.Run()
	}
	return c, c.buildErr
}

// assemble builds the parts of a container that has its process, its cgroup and its attachment. Each part carries on
// with what the last monitor saved of it, if anything. It takes the files that it keeps out of the request.
func (c *Container) assemble(request monitorapi.Request, newEgress egressBuilder) error {
	for role := range request.Files {
		if monitorapi.IsRulesetFile(role) {
			c.rulesets[role] = request.Files.Take(role)
		} else if role != monitorapi.InitFile {
			c.files[role] = request.Files.Take(role)
		}
	}
	c.resources.Push(c.files.Close)
	c.resources.Push(c.rulesets.Close)
	if err := c.buildEgress(newEgress, request.Limits.Memory); err != nil {
		return err
	}
	state := assess.New(c.who, c.spec.Profile, *request.Limits, request.Changes)
	state.HostsAt, state.Passage = c.egress[0].HostsAt, c.egress[0].Passage
	state.IsService = c.egress[0].IsService
	state.Denies = func(d policy.Destination) bool { return c.egress[0].Egress().Denies(d) }
	if err := c.startRecording(state); err != nil {
		return err
	}
	state.Restore(func(name string, value any) { c.saved.Take(name, value) })
	if err := c.attachment.LimitUpload(state.Limits.Upload); err != nil {
		return fmt.Errorf("limit its uploads: %w", err)
	}
	counters := c.cgroup.Counters(c.spec.MemoryCgroup, c.spec.TasksCgroup)
	c.bind(state, kernel{c.init, c.attachment, counters, c.cgroup}, c.saved, c.attachment.Recording)
	if (policy.Terms{Limits: *request.Limits, Task: c.spec.Task}).HasRelay() {
		if err := c.startRelay(); err != nil {
			return fmt.Errorf("start the relay for its output: %w", err)
		}
		c.resources.Push(c.relay.Close)
	}
	return nil
}

// bind gives the container its state and its host.
func (c *Container) bind(state *assess.State, host Host, store live.Store, recording *bpf.Recording) {
	c.host = host
	c.state = live.New(state, host, store, c.node.log)
	c.execs = execs.New(execs.Container{
		ID: c.who.ID, State: c.state, Calls: notify.NewServer(c.spec, c.state, recording), Saved: c.saved,
		Init: c.init, Cgroup: c.cgroup, Scopes: c.scopes, Attachment: c.attachment, LookAgain: c.lookAgain,
	})
}

// follow starts the container's goroutines, which end with it.
func (c *Container) follow() {
	go c.followInit()
	go c.enforceBudgets()
	if c.spec.Task.IsRecorded {
		go c.followPrograms()
	}
}

// isBuilt waits for newContainer, and reports whether that has succeeded. A gate or a relay may call back sooner.
func (c *Container) isBuilt() bool {
	<-c.built
	return c.buildErr == nil
}

// report is for a running container. For any other it returns once the audit log has the ending.
func (c *Container) report() (report record.Report, isLive bool) {
	holding := c.host.Holding()
	c.measure(true)
	c.observePrograms()
	isLive = c.state.Locked(func(state *assess.State) {
		holding.IsPaused = state.IsPaused()
		report = state.Report(c.host.Now())
		report.Holding = &holding
	})
	if !isLive {
		c.state.Flush()
	} else if len(c.egress) > 0 {
		report.Waiting = c.egress[0].Waiting()
	}
	return report, isLive
}
