package frontapi

import (
	"context"
	"hardened/sandbox"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/certificate"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/node"
	"hardened/sandbox/internal/registry"
	"hardened/sandbox/internal/spool"
	"io"
	"os"
	"strings"

	"github.com/sirupsen/logrus"
)

// uncancelled is for the methods that take no context, and wait for no program.
var uncancelled = context.Background()

// Root returns the other process's, as this one can use it.
func (c Client) Root() Root {
	return Root{
		Backend: backend{c}, Node: observer{c}, Tokens: tokens{c, make(chan struct{}, access.MaxLookUps)},
		Lasting:     func(owner lasting.Owner) lasting.Backend { return lastingBackend{c, owner} },
		Certificate: func() (certificate.Pair, error) { return readPair.do(uncancelled, c, none{}) },
	}
}

// SpoolFile is [hardened/sandbox/internal/spool.CreateUnnamed].
func (c Client) SpoolFile() (spool.File, error) {
	fd, loan, err := spoolFile.borrow(uncancelled, c, none{})
	if err != nil {
		return nil, err
	}
	return borrowedFile{os.NewFile(uintptr(fd), "spool"), loan}, nil
}

// borrowedFile counts as a call until it is closed.
type borrowedFile struct {
	*os.File
	loan io.Closer
}

func (b borrowedFile) Close() error {
	defer b.loan.Close()
	return b.File.Close()
}

// backend takes a request's stdin as text, and never from its Input.
type backend struct{ c Client }

func (b backend) Languages() ([]sandbox.Language, error) {
	return languages.do(uncancelled, b.c, none{})
}

func (b backend) Profiles() ([]sandbox.Profile, error) { return profiles.do(uncancelled, b.c, none{}) }

func wantedBy(p sandbox.Progress) wanted {
	return wanted{Stages: p.Stage != nil, Output: p.Output != nil}
}

func (b backend) Run(ctx context.Context, r sandbox.RunRequest, p sandbox.Progress) (sandbox.Result, error) {
	return run.follow(ctx, b.c, runArgs{registry.OwnerOf(ctx), r, wantedBy(p)}, p)
}

func (b backend) Exec(
	ctx context.Context, id string, r sandbox.ExecRequest, p sandbox.Progress,
) (sandbox.Result, error) {
	return execute.follow(ctx, b.c, execArgs{id, r, wantedBy(p)}, p)
}

func (o owned) whole() sandbox.Sandbox {
	o.Sandbox.Owner = o.Owner
	return o.Sandbox
}

func (b backend) Create(ctx context.Context, confinement sandbox.Confinement) (sandbox.Sandbox, error) {
	created, err := create.do(ctx, b.c, createArgs{registry.OwnerOf(ctx), confinement})
	return created.whole(), err
}

func (b backend) Sandbox(id string) (sandbox.Sandbox, error) {
	found, err := describe.do(uncancelled, b.c, id)
	return found.whole(), err
}

func (b backend) Sandboxes() []sandbox.Sandbox {
	all, err := list.do(uncancelled, b.c, none{})
	if err != nil {
		logrus.Errorf("list the sandboxes: %v", err)
	}
	sandboxes := []sandbox.Sandbox{}
	for _, found := range all {
		sandboxes = append(sandboxes, found.whole())
	}
	return sandboxes
}

// PutFile sends at most one byte too many, for root to refuse.
func (b backend) PutFile(id, path string, content io.Reader) error {
	var whole strings.Builder
	if _, err := io.Copy(&whole, io.LimitReader(content, sandbox.MaxFileSize+1)); err != nil {
		return err
	}
	_, err := putFile.do(uncancelled, b.c, fileArgs{id, path, whole.String()})
	return err
}

// OpenFile leaves it to the first read to report that there is no such file.
func (b backend) OpenFile(id, path string) (io.ReadCloser, error) {
	content, sink := io.Pipe()
	go func() {
		passOn := func(_ sandbox.Stream, chunk []byte) { _, _ = sink.Write(chunk) }
		_, err := getFile.follow(uncancelled, b.c, fileArgs{ID: id, Path: path}, sandbox.Progress{Output: passOn})
		sink.CloseWithError(err)
	}()
	return content, nil
}

func (b backend) Destroy(id string) error {
	_, err := destroy.do(uncancelled, b.c, id)
	return err
}

// tokens knows nobody while root does not answer.
type tokens struct {
	c Client
	// confirming keeps callers with no token from taking root's descriptors.
	confirming chan struct{}
}

func (t tokens) Confirm(hash access.TokenHash) (_ access.Caller, isKnown bool) {
	t.confirming <- struct{}{}
	defer func() { <-t.confirming }()
	caller, err := confirm.do(uncancelled, t.c, hash)
	return caller, err == nil
}

func (t tokens) Reload() { _, _ = reload.do(uncancelled, t.c, none{}) }

func (t tokens) Version(caller access.Caller) string {
	current, _ := version.do(uncancelled, t.c, caller)
	return current
}

func (t tokens) Derive(caller access.Caller, purpose string) (string, error) {
	return derive.do(uncancelled, t.c, deriveArgs{caller, purpose})
}

type observer struct{ c Client }

func (o observer) State(ctx context.Context) (node.State, error) {
	return nodeState.do(ctx, o.c, none{})
}

func (o observer) Waiting(ctx context.Context) (node.Waiting, error) {
	return waiting.do(ctx, o.c, none{})
}

func (o observer) Decide(ctx context.Context, d node.Decision) (node.Receipt, error) {
	return decide.do(ctx, o.c, d)
}
