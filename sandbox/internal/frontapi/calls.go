// Package frontapi is the protocol between the service's front, which is not root, and the process that is.
//
// For each call the front makes a pair of sockets, and sends one of them over the control socket. The call's
// arguments go one way, and its progress and result the other. Closing its writing side cancels it.
// The front says who its caller is, so it can do what an operator can. It can do no more.
package frontapi

import (
	"context"
	"hardened/internal/heap"
	"hardened/sandbox"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/certificate"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/node"
	"hardened/sandbox/internal/registry"
	"hardened/sandbox/internal/spool"
	"io"
	"strings"
	"time"
)

// Root is all that the front needs of the process that is root.
type Root struct {
	Backend access.Backend
	Lasting func(lasting.Owner) lasting.Backend
	Tokens  access.TokenSource
	Node    access.Node
	// Certificate is nil without TLS.
	Certificate func() (certificate.Pair, error)
	// Quota is what the front admits, from which follows how many calls it may have under way.
	Quota access.Quota
}

// call is a row of the table, with the types of its arguments and its result.
type call[In, Out any] struct{ name string }

var table = map[string]func(*exchange, head) (result any, err error){}

func define[In, Out any](name string, do func(*exchange, In) (Out, error)) call[In, Out] {
	table[name] = func(x *exchange, h head) (any, error) {
		var in In
		if err := receive(x.conn, toRoot, h, &in); err != nil {
			return nil, err
		}
		go x.awaitCancel()
		out, err := do(x, in)
		return &out, err
	}
	return call[In, Out]{name}
}

type (
	none struct{}
	// wanted says of which progress the caller wants to hear.
	wanted  struct{ Stages, Output bool }
	runArgs struct {
		Owner   registry.Owner
		Request sandbox.RunRequest
		Wanted  wanted
	}
	createArgs struct {
		Owner       registry.Owner
		Confinement sandbox.Confinement
	}
	execArgs struct {
		ID      string
		Request sandbox.ExecRequest
		Wanted  wanted
	}
	fileArgs struct{ ID, Path, Content string }
	// owned has the field that a sandbox's JSON leaves out.
	owned struct {
		Sandbox sandbox.Sandbox
		Owner   string
	}
	deriveArgs struct {
		Caller  access.Caller
		Purpose string
	}
	// lastingArgs has the fields of every call about lasting sandboxes.
	lastingArgs struct {
		Owner    lasting.Owner
		ID, Name string
		Spec     lasting.Spec `json:",omitzero"`
		Timeout  time.Duration
		Port     uint16
	}
)

// The calls of [access.Backend].
var (
	languages = define("languages", func(x *exchange, _ none) ([]sandbox.Language, error) {
		return x.Backend.Languages()
	})
	profiles = define("profiles", func(x *exchange, _ none) ([]sandbox.Profile, error) { return x.Backend.Profiles() })
	run      = define("run", func(x *exchange, a runArgs) (sandbox.Result, error) {
		return x.Backend.Run(registry.WithOwner(x.ctx, a.Owner), a.Request, x.progress(a.Wanted))
	})
	create = define("create", func(x *exchange, a createArgs) (owned, error) {
		s, err := x.Backend.Create(registry.WithOwner(x.ctx, a.Owner), a.Confinement)
		return owned{s, s.Owner}, err
	})
	describe = define("describe", func(x *exchange, id string) (owned, error) {
		s, err := x.Backend.Sandbox(id)
		return owned{s, s.Owner}, err
	})
	list = define("list", func(x *exchange, _ none) (all []owned, _ error) {
		for _, s := range x.Backend.Sandboxes() {
			all = append(all, owned{s, s.Owner})
		}
		return all, nil
	})
	execute = define("exec", func(x *exchange, a execArgs) (sandbox.Result, error) {
		return x.Backend.Exec(x.ctx, a.ID, a.Request, x.progress(a.Wanted))
	})
	putFile = define("put file", func(x *exchange, a fileArgs) (none, error) {
		defer heap.Release(int64(len(a.Content)))
		return none{}, x.Backend.PutFile(a.ID, a.Path, strings.NewReader(a.Content))
	})
	getFile = define("get file", func(x *exchange, a fileArgs) (none, error) {
		content, err := x.Backend.OpenFile(a.ID, a.Path)
		if err != nil {
			return none{}, err
		}
		defer content.Close()
		_, err = io.Copy(output{conn: x.conn}, content)
		return none{}, err
	})
	destroy = define("destroy", func(x *exchange, id string) (none, error) { return none{}, x.Backend.Destroy(id) })
)

// The calls of [lasting.Backend].
var (
	templates      = ofAll("templates", lasting.Backend.Templates)
	listLasting    = ofAll("list lasting", lasting.Backend.List)
	snapshots      = ofAll("snapshots", lasting.Backend.Snapshots)
	get            = ofOne("get", lasting.Backend.Get)
	report         = ofOne("report", lasting.Backend.Report)
	samples        = ofOne("samples", lasting.Backend.Samples)
	pause          = ofOne("pause", lasting.Backend.Pause)
	resume         = ofOne("resume", lasting.Backend.Resume)
	kill           = removing("kill", lasting.Backend.Kill)
	removeSnapshot = removing("remove snapshot", lasting.Backend.RemoveSnapshot)

	createLasting = ofOwner("create lasting", func(x *exchange, b view, a lastingArgs) (lasting.Sandbox, error) {
		return b.Create(x.ctx, a.Spec)
	})
	setTimeout = ofOwner("set timeout", func(x *exchange, b view, a lastingArgs) (lasting.Sandbox, error) {
		return b.SetTimeout(x.ctx, a.ID, a.Timeout)
	})
	snapshot = ofOwner("snapshot", func(x *exchange, b view, a lastingArgs) (lasting.Snapshot, error) {
		return b.Snapshot(x.ctx, a.ID, a.Name)
	})
	dial = ofOwner("dial", func(x *exchange, b view, a lastingArgs) (none, error) {
		return none{}, x.lend(b.Dial(x.ctx, a.ID, a.Port))
	})
)

// The calls about tokens, the node and the files that only root may open.
var (
	confirm = define("confirm", func(x *exchange, hash access.TokenHash) (access.Caller, error) {
		if caller, isKnown := x.Tokens.Confirm(hash); isKnown {
			return caller, nil
		}
		return access.Caller{}, access.Unauthorized
	})
	reload = define("reload", func(x *exchange, _ none) (none, error) {
		x.Tokens.Reload()
		return none{}, nil
	})
	version = define("version", func(x *exchange, c access.Caller) (string, error) { return x.Tokens.Version(c), nil })
	derive  = define("derive", func(x *exchange, a deriveArgs) (string, error) {
		return x.Tokens.Derive(a.Caller, a.Purpose)
	})

	nodeState = define("node", func(x *exchange, _ none) (node.State, error) { return x.Node.State(x.ctx) })
	waiting   = define("waiting", func(x *exchange, _ none) (node.Waiting, error) { return x.Node.Waiting(x.ctx) })
	decide    = define("decide", func(x *exchange, d node.Decision) (node.Receipt, error) {
		return x.Node.Decide(x.ctx, d)
	})

	readPair  = define("certificate", func(x *exchange, _ none) (certificate.Pair, error) { return x.Certificate() })
	spoolFile = define("spool", func(x *exchange, _ none) (none, error) {
		return none{}, x.lend(spool.CreateUnnamed())
	})
)

// view is the lasting sandboxes of one owner.
type view = lasting.Backend

// ofOwner holds the name to what a token file's can be, since root makes paths of it.
func ofOwner[Out any](name string, do func(*exchange, view, lastingArgs) (Out, error)) call[lastingArgs, Out] {
	return define(name, func(x *exchange, a lastingArgs) (out Out, _ error) {
		owner := a.Owner.Name
		if len(owner) > 255 || owner == "." || owner == ".." || strings.ContainsAny(owner, "/\x00") {
			return out, errkind.Invalid.Errorf("%.64q is no caller's name", owner)
		}
		return do(x, x.Lasting(a.Owner), a)
	})
}

func ofAll[Out any](name string, method func(view, context.Context) (Out, error)) call[lastingArgs, Out] {
	return ofOwner(name, func(x *exchange, b view, _ lastingArgs) (Out, error) { return method(b, x.ctx) })
}

func ofOne[Out any](name string, method func(view, context.Context, string) (Out, error)) call[lastingArgs, Out] {
	return ofOwner(name, func(x *exchange, b view, a lastingArgs) (Out, error) { return method(b, x.ctx, a.ID) })
}

func removing(name string, method func(view, context.Context, string) error) call[lastingArgs, none] {
	return ofOne(name, func(b view, ctx context.Context, id string) (none, error) { return none{}, method(b, ctx, id) })
}
