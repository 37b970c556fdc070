package access

import (
	"context"
	"hardened/sandbox"
	"hardened/sandbox/internal/node"
	"io"
)

// Backend is all that an API may call, which it does through a [Request]. [sandbox.Service] is one, and documents it.
type Backend interface {
	Languages() ([]sandbox.Language, error)
	Profiles() ([]sandbox.Profile, error)
	Run(context.Context, sandbox.RunRequest, sandbox.Progress) (sandbox.Result, error)
	// Create gives the sandbox to the owner that its context names, within that owner's quota.
	Create(context.Context, sandbox.Confinement) (sandbox.Sandbox, error)
	// Sandbox and Sandboxes wait for no sandbox, since they are also called about those of other owners.
	Sandbox(id string) (sandbox.Sandbox, error)
	Sandboxes() []sandbox.Sandbox
	Exec(ctx context.Context, id string, _ sandbox.ExecRequest, _ sandbox.Progress) (sandbox.Result, error)
	PutFile(id, path string, content io.Reader) error
	OpenFile(id, path string) (io.ReadCloser, error)
	Destroy(id string) error
}

// Node is all of the node's containers, as an operator sees and answers them. [node.Observer] is one.
type Node interface {
	State(context.Context) (node.State, error)
	Waiting(context.Context) (node.Waiting, error)
	Decide(context.Context, node.Decision) (node.Receipt, error)
}

// OutputSize counts the program's bytes in a result, beside which the rest is small.
func OutputSize(result sandbox.Result) int64 {
	sizeOf := func(x sandbox.Execution) int {
		return len(x.Stdout) + len(x.Stderr) + len(x.StdoutBase64) + len(x.StderrBase64)
	}
	size := sizeOf(result.Execution)
	for _, c := range result.Cases {
		size += sizeOf(c.Execution)
	}
	return int64(size)
}
