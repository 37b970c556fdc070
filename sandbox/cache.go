package sandbox

import (
	"context"
	"fmt"
	"hardened/sandbox/internal/cache"
	"hardened/sandbox/internal/pipeline"

	"github.com/sirupsen/logrus"
)

// awaitCache returns the folder that the language's preparation leaves, if any. It joins the attempt to fill it that
// is under way, or else starts one. That belongs to the service, so that no caller's leaving wastes it.
func (s *Service) awaitCache(ctx context.Context, t terms, program pipeline.Program) (dir string, err error) {
	if len(program.Prepare) == 0 {
		return "", nil
	}
	root := t.settings.maker.Root
	key := fmt.Sprintf("%q %q", root.Origin, program.Prepare)
	if compiler := root.Find(program.Prepare[0]); compiler != nil {
		key += fmt.Sprint(compiler.Size(), compiler.ModTime().UnixNano())
	}
	select {
	case filled := <-s.cacheFills.DoChan(key, func() (any, error) { return s.fillCache(key, t, program), nil }):
		return filled.Val.(string), nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// fillCache returns nothing if it fails. A cache only saves time, so a compiler can do without.
func (s *Service) fillCache(key string, t terms, program pipeline.Program) string {
	ctx, leave, err := s.enter(context.Background())
	if err != nil {
		return ""
	}
	defer leave()
	t.owner = "" // the cache is everyone's
	dir, err := cache.Folder(ctx, "caches", key, func(dir string) error {
		sandbox, err := s.acquire(t, nil)
		if err != nil {
			return err
		}
		defer s.release(sandbox)
		return program.FillCache(ctx, sandbox, dir)
	})
	if err == nil {
		return dir
	}
	if ctx.Err() == nil {
		logrus.Warnf("compiling with no cache, since %s could not fill one: %v", program.Prepare[0], err)
	}
	return ""
}
