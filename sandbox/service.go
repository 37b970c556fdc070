// Package sandbox runs code with no engine in the way, under the runtime's profiles, monitor and audit.
//
// A program that uses it has the needs of [hardened/runtime]: it is root, and calls Init first thing.
package sandbox

import (
	"context"
	"errors"
	"hardened/internal/node/rootfile"
	"hardened/runtime"
	"hardened/sandbox/internal/instance"
	"hardened/sandbox/internal/queue"
	"hardened/sandbox/internal/registry"
	"hardened/sandbox/internal/rootfs"
	"hardened/sandbox/internal/statedir"
	"os"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	"golang.org/x/sync/singleflight"
)

const sweepInterval = time.Minute

// Options describe a service.
type Options struct {
	// ConfigFile must exist if it is set. Without it the node's config applies, if there is one.
	ConfigFile string
	// Image is the path of an OCI or Docker archive, or else the name of an image in containerd.
	// Without one, the root filesystem is the machine's toolchain.
	Image string
	// Warm keeps sandboxes prepared ahead, for a service that will get more than one request.
	Warm bool
}

// Service makes sandboxes, and cleans up after them. It is safe for concurrent use.
type Service struct {
	options Options
	config  *rootfile.Reloader[*rootfile.Config]
	// maker has a root only if that is an image. Each reading of the config has its own copy.
	maker      instance.Maker
	runs       queue.Queue
	registry   *registry.Registry
	teardowns  chan struct{}
	cacheFills singleflight.Group

	// life ends with Close, which then waits for work: the calls under way, and what they left to the background.
	life context.Context
	end  context.CancelFunc
	work sync.WaitGroup
	// entering keeps a call from joining the work once life has ended.
	entering sync.Mutex

	reading    sync.Mutex
	settings   *settings
	toolchains *rootfs.Toolchains // nil with an image
}

// New clears away what dead services have left, and starts one. The caller closes it.
func New(ctx context.Context, options Options) (*Service, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("sandboxes need root, for their cgroups and BPF programs; " +
			"the code in them runs unprivileged")
	}
	node, err := runtime.Node()
	if err != nil {
		return nil, err
	}
	reloader := rootfile.NewConfigReloader(options.ConfigFile, node)
	config, err := reloader.Load()
	if err != nil {
		return nil, err
	}
	s := &Service{
		options: options, config: reloader, registry: registry.New(), teardowns: make(chan struct{}, maxTeardowns),
	}
	s.life, s.end = context.WithCancel(context.Background())
	s.maker.ConfigFile = options.ConfigFile
	if s.maker.State, err = statedir.New(); err != nil {
		return nil, err
	}
	s.work.Go(s.sweep)
	if options.Image != "" {
		s.maker.Root, err = rootfs.Image(ctx, s.maker.State.Mounts(), options.Image, rootfs.BoundsOf(config.Sandbox()))
	} else {
		s.toolchains, err = rootfs.NewToolchains(s.maker.State.Mounts())
	}
	if err == nil {
		_, err = s.current()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Options are those that it was started with.
func (s *Service) Options() Options { return s.options }

func (s *Service) sweep() {
	for {
		if err := statedir.Sweep(); err != nil {
			logrus.Warnf("clear away a dead service's sandboxes: %v", err)
		}
		select {
		case <-s.life.Done():
			return
		case <-time.After(sweepInterval):
		}
	}
}

// enter admits a call, unless the service is closing. Its context then ends with the service too.
func (s *Service) enter(ctx context.Context) (_ context.Context, leave func(), err error) {
	s.entering.Lock()
	defer s.entering.Unlock()
	if s.life.Err() != nil {
		return nil, nil, errClosed
	}
	s.work.Add(1)
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(s.life, func() { cancel(errClosed) })
	return ctx, func() {
		stop()
		cancel(nil)
		s.work.Done()
	}, nil
}

// Close destroys every sandbox, and ends the runs that are under way.
func (s *Service) Close() error {
	s.entering.Lock()
	wasOpen := s.life.Err() == nil
	s.end()
	s.entering.Unlock()
	if !wasOpen {
		return nil
	}
	s.work.Wait()
	if s.settings != nil {
		s.work.Go(s.settings.pool.Close)
	}
	s.registry.Close()
	s.work.Wait()
	return s.maker.State.Remove()
}
