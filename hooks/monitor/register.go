package monitor

import (
	"errors"
	"fmt"
	"hardened/hooks/internal/story"
	"hardened/hooks/internal/watch"
	"hardened/hooks/record"
	"hardened/internal/fdpass"
	"hardened/internal/monitorapi"
	"hardened/internal/undo"
	"os"
	"path/filepath"
	"slices"
)

// register takes charge of a container whose init is waiting to start. It takes over the descriptors.
func (m *monitor) register(request monitorapi.Request, fds []int) (err error) {
	r := request.Registration
	if r == nil || r.Profile == nil || request.Limits == nil || !filepath.IsLocal(request.Token) || len(fds) < 1 || len(fds) > 2 {
		fdpass.CloseAll(fds)
		return errors.New("an incomplete registration")
	}
	c := &container{
		monitor: m, token: request.Token, memoryCgroup: r.MemoryCgroup, throttle: watch.NewThrottle(), ended: make(chan struct{}),
		story: story.Story{Container: request.Container, Profile: r.Profile, Limits: *request.Limits, Changes: request.Changes},
	}
	var acquired undo.Stack
	defer acquired.RunIfFailed(&err)

	if len(fds) == 2 {
		c.terminationLog = os.NewFile(uintptr(fds[1]), "termination log")
		acquired.Push(func() { _ = c.terminationLog.Close() })
	}
	if c.init, err = watch.NewInit(fds[0]); err != nil {
		return err
	}
	acquired.Push(c.init.Close)
	if c.cgroup, err = watch.OpenCgroup(r.Cgroup); err != nil {
		return err
	}
	acquired.Push(c.cgroup.Close)
	// On a hybrid node libcontainer ignores a failure to join cgroup v2, where the egress programs are.
	if members, err := c.cgroup.Members(); err != nil || !slices.Equal(members, []int{c.init.PID}) {
		return errors.Join(fmt.Errorf("the container's init is not alone in the cgroup %s", r.Cgroup), err)
	}
	if c.attachment, err = m.programs.Attach(c.cgroup.Dir, c.cgroup.ID, c.init.PID, r.Egress); err != nil {
		return err
	}
	acquired.Push(c.attachment.Forget)
	if err := c.buildGatehouse(r.Egress); err != nil {
		return err
	}
	acquired.Push(c.gatehouse.Close)
	var listeners []int
	if !r.HasNoListener {
		listener, err := m.listeners.collect(c.token)
		if err != nil {
			return err
		}
		listeners = append(listeners, listener)
	}
	acquired.Push(func() { fdpass.CloseAll(listeners) })
	if err := c.saveRegistration(); err != nil {
		return err
	}
	acquired.Push(c.dropRegistration)
	if err := m.audit.Append(record.Entry{
		Event: record.EventCreate, Container: &request.Container, Program: request.Program, Limits: request.Limits, Changes: request.Changes,
	}); err != nil {
		return err
	}

	m.add(c)
	for _, listener := range listeners {
		go c.denyCalls(listener)
	}
	go c.followInit()
	return nil
}
