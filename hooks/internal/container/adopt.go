package container

import (
	"errors"
	"fmt"
	"hardened/hooks/internal/bpf"
	"hardened/hooks/internal/egress"
	"hardened/hooks/internal/jail"
	"hardened/hooks/internal/proc"
	"hardened/internal/fdpass"
	"hardened/internal/node/monitorapi"
	"hardened/policy"
	"os"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"
)

// TakeOver carries on with the last monitor's containers, and ends those with which it cannot.
// It calls a function with the number that it has adopted, before any of them adds an entry.
func (n *Node) TakeOver(programs *bpf.Programs, adopted func(count int)) {
	n.programs = programs
	n.namespaces = egress.LoadNamespaces(n.store)
	n.addresses = &egress.NodeAddresses{Programs: programs}
	var tokens []string
	registered := n.store.Owners(bucketPrefix)
	for _, token := range registered {
		if err := n.adopt(token); err == nil {
			tokens = append(tokens, token)
		} else if !errors.Is(err, errUnfinished) {
			n.Warn("cannot take over a container: " + err.Error())
		}
	}
	programs.ForgetUnclaimed()
	n.endOrphans(tokens)
	jail.RemoveOrphans(func(name string) bool {
		return !slices.ContainsFunc(tokens, func(token string) bool { return strings.HasPrefix(name, token) })
	})
	adopted(len(tokens))
	containers := n.all()
	for _, l := range n.listeners.Adopt() {
		l.IsEarly = l.IsEarly && !slices.Contains(registered, l.Metadata) // a lost container gets no answer
		n.route(l)
	}
	for _, c := range containers {
		c.follow()
		c.lookAgain()
		go c.refresh()
	}
	go func() {
		for _, c := range containers {
			c.withHost(c.renewPrograms)
		}
	}()
	n.namespaces.Resume()
}

var errUnfinished = errors.New("its registration was not finished")

func (n *Node) adopt(token string) error {
	bucket := n.store.Bucket(bucketPrefix + token)
	var saved savedRegistration
	fds, ok := bucket.Take("registration", &saved)
	initFDs, hasInit := bucket.Take("init", nil)
	if !ok || !hasInit {
		fdpass.CloseAll(slices.Concat(fds, initFDs))
		bucket.Close()
		return errUnfinished
	}
	request := saved.Request
	cgroup := proc.SavedCgroup{Path: request.Registration.Cgroup, ID: saved.CgroupID}.Adopt(fds)
	request.Files = monitorapi.Files{}
	defer request.Files.Close()
	for i, role := range saved.Files {
		request.Files[role] = os.NewFile(uintptr(fds[len(cgroup.Files())+i]), role)
	}
	_, err := n.newContainer(request, func(c *Container) (err error) {
		c.cgroup = cgroup
		c.resources.Push(cgroup.Close)
		c.init = proc.AdoptProcess(saved.InitPID, initFDs)
		c.resources.Push(c.init.Close)
		if err := request.CheckSupported(); err != nil { // a later release may have registered it
			return fmt.Errorf("%s: %w", c.who.ID, err)
		}
		c.attachment, err = n.programs.Adopt(cgroup.ID, c.spec)
		if err != nil {
			return fmt.Errorf("%s: %w", c.who.ID, err)
		}
		c.resources.Push(c.attachment.Forget)
		c.resources.Push(func() {
			jail.RemoveOrphans(func(name string) bool { return strings.HasPrefix(name, token) })
		})
		if err := c.assemble(request, c.adoptEgress); err != nil {
			return err
		}
		c.execs.RemoveEmptyCgroups()
		return nil
	})
	return err
}

// adoptEgress needs no rules for a container that has ended, whose cgroup may be gone.
func (c *Container) adoptEgress(config egress.Container) (*egress.Controller, error) {
	controller, err := egress.Adopt(config)
	if c.init.HasEnded() {
		return controller, nil
	}
	return controller, err
}

// renewPrograms is in no hurry: the last monitor's programs are in force until then.
func (c *Container) renewPrograms() {
	err := c.node.programs.Renew(c.cgroup.Dir, c.spec.Egress, c.spec.Task)
	for _, scope := range c.scopes {
		err = errors.Join(err, c.node.programs.Renew(scope.Dir, c.spec.Egress, policy.Task{}))
	}
	if err != nil && !c.init.HasEnded() {
		logrus.Errorf("%s stays under the last monitor's egress programs: %v", c.who.ID, err)
	}
}
