// Package sandbox runs code with no engine in the way, under the runtime's profiles, monitor and audit.
//
// A program that uses it has the needs of [hardened/runtime]: it is root, and calls Init first thing.
package sandbox

import (
	"context"
	"errors"
	"hardened/hooks/record"
	"hardened/policy"
	"io"
	"time"
)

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
type Service struct{}

// Language is one that the config defines.
type Language struct {
	Name       string   `json:"name"`
	Extensions []string `json:"extensions"`
	Profile    string   `json:"profile"`
	IsCompiled bool     `json:"compiled"`
	// IsAvailable says whether the root filesystem has its compiler or interpreter.
	IsAvailable bool `json:"available"`
}

// Profile is one that a caller may choose.
type Profile struct {
	Name       string                `json:"name"`
	Limits     policy.Limits         `json:"limits"`
	Network    policy.NetworkMode    `json:"network"`
	Filesystem policy.FilesystemMode `json:"filesystem"`
	// Warm is how many of its sandboxes are ready to be taken.
	Warm int `json:"warm"`
}

// Sandbox describes one that was created and not yet destroyed.
type Sandbox struct {
	// ID cannot be guessed. It is also the sandbox's id in the audit log.
	ID      string        `json:"id"`
	Profile string        `json:"profile"`
	Limits  policy.Limits `json:"limits"`
	Created time.Time     `json:"created"`
	// Verdict is "running" until the sandbox has been killed, and Reason then says why.
	Verdict record.Verdict `json:"verdict"`
	Reason  string         `json:"reason,omitempty"`
}

// New clears away what dead services have left, and starts one. The caller closes it.
func New(ctx context.Context, options Options) (*Service, error) { return &Service{}, nil }

// Close destroys every sandbox, and ends the runs that are under way.
func (s *Service) Close() error { return nil }

// Languages lists them by name.
func (s *Service) Languages() ([]Language, error) { return nil, errors.ErrUnsupported }

// Profiles lists those that a caller may choose.
func (s *Service) Profiles() ([]Profile, error) { return nil, errors.ErrUnsupported }

// Run takes a request through the four stages. Whatever the code does is in the result, and is no error.
func (s *Service) Run(ctx context.Context, request RunRequest, progress Progress) (Result, error) {
	return Result{}, errors.ErrUnsupported
}

// Create returns a sandbox whose budgets have started.
func (s *Service) Create(ctx context.Context, confinement Confinement) (Sandbox, error) {
	return Sandbox{}, errors.ErrUnsupported
}

// Sandbox describes one.
func (s *Service) Sandbox(id string) (Sandbox, error) { return Sandbox{}, errors.ErrUnsupported }

// Sandboxes describes them all, the oldest first.
func (s *Service) Sandboxes() []Sandbox { return nil }

// Exec runs a command, one at a time in each sandbox. When it ends, or the context does, all that it started is killed.
func (s *Service) Exec(ctx context.Context, id string, request ExecRequest, progress Progress) (Result, error) {
	return Result{}, errors.ErrUnsupported
}

// PutFile writes an executable file, and the folders above it. The path is in [WorkDir], or relative to it.
func (s *Service) PutFile(id, path string, content io.Reader) error { return errors.ErrUnsupported }

// GetFile reads a regular file, by a path as for PutFile.
func (s *Service) GetFile(id, path string) ([]byte, error) { return nil, errors.ErrUnsupported }

// Destroy ends a sandbox, and any command in it.
func (s *Service) Destroy(id string) error { return errors.ErrUnsupported }
