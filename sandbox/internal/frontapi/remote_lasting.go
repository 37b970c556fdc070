package frontapi

import (
	"context"
	"hardened/hooks/record"
	"hardened/internal/fdpass"
	"hardened/sandbox/internal/lasting"
	"net"
	"time"
)

type lastingBackend struct {
	c     Client
	owner lasting.Owner
}

func (b lastingBackend) about(id string) lastingArgs { return lastingArgs{Owner: b.owner, ID: id} }

func (b lastingBackend) Templates(ctx context.Context) ([]lasting.Template, error) {
	return templates.do(ctx, b.c, b.about(""))
}

func (b lastingBackend) Create(ctx context.Context, spec lasting.Spec) (lasting.Sandbox, error) {
	return createLasting.do(ctx, b.c, lastingArgs{Owner: b.owner, Spec: spec})
}

func (b lastingBackend) Get(ctx context.Context, id string) (lasting.Sandbox, error) {
	return get.do(ctx, b.c, b.about(id))
}

func (b lastingBackend) List(ctx context.Context) ([]lasting.Sandbox, error) {
	return listLasting.do(ctx, b.c, b.about(""))
}

func (b lastingBackend) Report(ctx context.Context, id string) (record.Report, error) {
	return report.do(ctx, b.c, b.about(id))
}

func (b lastingBackend) Samples(ctx context.Context, id string) ([]lasting.Sample, error) {
	return samples.do(ctx, b.c, b.about(id))
}

func (b lastingBackend) Pause(ctx context.Context, id string) (lasting.Sandbox, error) {
	return pause.do(ctx, b.c, b.about(id))
}

func (b lastingBackend) Resume(ctx context.Context, id string) (lasting.Sandbox, error) {
	return resume.do(ctx, b.c, b.about(id))
}

func (b lastingBackend) SetTimeout(ctx context.Context, id string, timeout time.Duration) (lasting.Sandbox, error) {
	return setTimeout.do(ctx, b.c, lastingArgs{Owner: b.owner, ID: id, Timeout: timeout})
}

func (b lastingBackend) Kill(ctx context.Context, id string) error {
	_, err := kill.do(ctx, b.c, b.about(id))
	return err
}

func (b lastingBackend) Snapshot(ctx context.Context, id, name string) (lasting.Snapshot, error) {
	return snapshot.do(ctx, b.c, lastingArgs{Owner: b.owner, ID: id, Name: name})
}

func (b lastingBackend) Snapshots(ctx context.Context) ([]lasting.Snapshot, error) {
	return snapshots.do(ctx, b.c, b.about(""))
}

func (b lastingBackend) RemoveSnapshot(ctx context.Context, idOrName string) error {
	_, err := removeSnapshot.do(ctx, b.c, b.about(idOrName))
	return err
}

func (b lastingBackend) Dial(ctx context.Context, id string, port uint16) (net.Conn, error) {
	fd, loan, err := dial.borrow(ctx, b.c, lastingArgs{Owner: b.owner, ID: id, Port: port})
	if err != nil {
		return nil, err
	}
	conn, err := fdpass.Conn[duplex](fd)
	if err != nil {
		_ = loan.Close()
		return nil, err
	}
	return borrowed{conn, loan}, nil
}

type duplex interface {
	net.Conn
	CloseWrite() error
}

// borrowed is the very socket that root has dialled. Its sandbox is not idle until the loan ends.
type borrowed struct {
	duplex
	loan net.Conn
}

func (b borrowed) Close() error {
	defer b.loan.Close()
	return b.duplex.Close()
}
