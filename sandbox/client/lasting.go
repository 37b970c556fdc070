package client

import (
	"context"
	"fmt"
	"hardened/hooks/record"
	"net/http"
	"net/url"
	"time"
)

// Lasting is a handle for a lasting sandbox. It holds nothing that needs closing, and is safe for concurrent use.
type Lasting struct {
	ID     string
	client *Client
	user   string
}

// CreateLasting returns a sandbox that runs.
func (c *Client) CreateLasting(ctx context.Context, spec Spec) (*Lasting, error) {
	created, err := ask[Description](ctx, c, "/lasting", spec)
	if err != nil {
		return nil, err
	}
	return c.Lasting(created.ID), nil
}

// Lasting returns the handle for an id, and sends no request.
func (c *Client) Lasting(id string) *Lasting { return &Lasting{ID: id, client: c} }

// ListLasting also has those that have lately ended.
func (c *Client) ListLasting(ctx context.Context) ([]Description, error) {
	answer, err := call[struct{ Sandboxes []Description }](ctx, c, http.MethodGet, "/lasting")
	return answer.Sandboxes, err
}

// Templates lists what a Spec's Template can name, besides snapshots.
func (c *Client) Templates(ctx context.Context) ([]Template, error) {
	answer, err := call[struct{ Templates []Template }](ctx, c, http.MethodGet, "/templates")
	return answer.Templates, err
}

// Snapshots lists those that the caller sees.
func (c *Client) Snapshots(ctx context.Context) ([]Snapshot, error) {
	answer, err := call[struct{ Snapshots []Snapshot }](ctx, c, http.MethodGet, "/snapshots")
	return answer.Snapshots, err
}

// RemoveSnapshot leaves alone the sandboxes that were started from it.
func (c *Client) RemoveSnapshot(ctx context.Context, idOrName string) error {
	return discard(c.open(ctx, http.MethodDelete, "/snapshots/"+url.PathEscape(idOrName), nil, nil))
}

// As returns a handle that uses files as that user, and runs the commands that name none.
func (l *Lasting) As(user string) *Lasting { return &Lasting{l.ID, l.client, user} }

func (l *Lasting) path(rest string) string { return "/lasting/" + url.PathEscape(l.ID) + rest }

// Describe has the sandbox's state, and why it has ended.
func (l *Lasting) Describe(ctx context.Context) (Description, error) {
	return call[Description](ctx, l.client, http.MethodGet, l.path(""))
}

// Report has what the sandbox has used, reached and been denied.
func (l *Lasting) Report(ctx context.Context) (record.Report, error) {
	return call[record.Report](ctx, l.client, http.MethodGet, l.path("/report"))
}

// Samples has the recent ones, the oldest first. The last is taken now.
func (l *Lasting) Samples(ctx context.Context) ([]Sample, error) {
	answer, err := call[struct{ Samples []Sample }](ctx, l.client, http.MethodGet, l.path("/samples"))
	return answer.Samples, err
}

// Pause freezes the sandbox's processes, which stay in memory.
func (l *Lasting) Pause(ctx context.Context) (Description, error) {
	return call[Description](ctx, l.client, http.MethodPost, l.path("/pause"))
}

// Resume lets them go on.
func (l *Lasting) Resume(ctx context.Context) (Description, error) {
	return call[Description](ctx, l.client, http.MethodPost, l.path("/resume"))
}

// SetTimeout has the sandbox expire after so long from now.
func (l *Lasting) SetTimeout(ctx context.Context, timeout time.Duration) (Description, error) {
	return ask[Description](ctx, l.client, l.path("/timeout"), map[string]int64{"timeout_ms": timeout.Milliseconds()})
}

// Snapshot saves the sandbox's files, and not its memory. The name may be empty.
func (l *Lasting) Snapshot(ctx context.Context, name string) (Snapshot, error) {
	return ask[Snapshot](ctx, l.client, l.path("/snapshots"), map[string]string{"name": name})
}

// Port returns the URL and the token for a server in the sandbox.
func (l *Lasting) Port(ctx context.Context, port uint16) (Port, error) {
	return call[Port](ctx, l.client, http.MethodGet, l.path(fmt.Sprint("/ports/", port)))
}

// Kill ends the sandbox, and removes its files.
func (l *Lasting) Kill(ctx context.Context) error {
	return discard(l.client.open(ctx, http.MethodDelete, l.path(""), nil, nil))
}
