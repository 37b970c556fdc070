package e2b

import (
	"context"
	"errors"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/e2b/envd"
	"hardened/sandbox/internal/errkind"
	"io/fs"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"connectrpc.com/connect"
)

// The two services of envd that speak Connect's protocol.
const (
	processService = "/process.Process/"
	filesService   = "/filesystem.Filesystem/"
)

const (
	// These have room for 3 MiB and 384 KiB of input, which JSON has in base64. A caller may have far more streams.
	maxCallSize     = 4<<20 + 4<<10
	maxStreamedSize = 512<<10 + 4<<10
	// maxSilence is how soon a stream sends a keep-alive, unless its client wants one sooner.
	maxSilence = 20 * time.Second
)

func (d *door) envdRoutes() routes {
	return routes{
		"GET /health": func(x *exchange) error { return x.acknowledge(nil) },
		"GET /files":  download,
		"POST /files": upload,

		processService + "Start":       streaming(start),
		processService + "Connect":     streaming(attach),
		processService + "List":        unary(listProcesses),
		processService + "Update":      unary(resize),
		processService + "SendSignal":  unary(signal),
		processService + "SendInput":   unary(sendInput),
		processService + "StreamInput": receiving(streamInput),
		processService + "CloseStdin":  unary(closeStdin),

		filesService + "Stat":             unary(stat),
		filesService + "ListDir":          unary(listFolder),
		filesService + "MakeDir":          unary(makeFolder),
		filesService + "Move":             unary(move),
		filesService + "Remove":           unary(remove),
		filesService + "WatchDir":         streaming(watch),
		filesService + "CreateWatcher":    unary(d.createWatcher),
		filesService + "GetWatcherEvents": unary(d.pollWatcher),
		filesService + "RemoveWatcher":    unary(d.removeWatcher),
	}
}

// messagesUpTo also leaves answers uncompressed, which saves a megabyte for each.
func messagesUpTo(size int) connect.HandlerOption {
	return connect.WithHandlerOptions(connect.WithReadMaxBytes(size), connect.WithCompressMinBytes(math.MaxInt32))
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

// viaConnect passes a request on, with a body of at most that size. The handler finds the exchange in its context.
func viaConnect(served *connect.Handler, most int64) handler {
	bounded := http.MaxBytesHandler(served, most)
	return func(x *exchange) error {
		bounded.ServeHTTP(x.w, x.r.WithContext(context.WithValue(x.r.Context(), exchangeKey{}, x)))
		return nil
	}
}

func unary[In, Out any](call func(context.Context, *exchange, *In) (*Out, error)) handler {
	return viaConnect(connect.NewUnaryHandlerSimple("", func(ctx context.Context, in *In) (*Out, error) {
		x := exchangeOf(ctx)
		out, err := call(ctx, x, in)
		return out, x.rpcError(x.explain(err))
	}, messagesUpTo(maxCallSize)), 2*maxCallSize)
}

func streaming[In, Out any](call func(context.Context, *exchange, *In, *connect.ServerStream[Out]) error) handler {
	serve := func(ctx context.Context, in *In, out *connect.ServerStream[Out]) error {
		x := exchangeOf(ctx)
		ctx, err := x.call.Stream(ctx)
		if err == nil {
			err = call(ctx, x, in, out)
		}
		return x.rpcError(x.explain(err))
	}
	return viaConnect(connect.NewServerStreamHandlerSimple("", serve, messagesUpTo(maxStreamedSize)), maxCallSize)
}

func receiving[In any](call func(context.Context, *exchange, *connect.ClientStream[In]) error) handler {
	serve := func(ctx context.Context, in *connect.ClientStream[In]) (*envd.Empty, error) {
		x := exchangeOf(ctx)
		ctx, err := x.call.Stream(ctx)
		if err == nil {
			err = call(ctx, x, in)
		}
		return &envd.Empty{}, x.rpcError(x.explain(err))
	}
	return viaConnect(connect.NewClientStreamHandlerSimple("", serve, messagesUpTo(maxStreamedSize)), math.MaxInt64)
}

func (x *exchange) isRPC() bool {
	return strings.HasPrefix(x.r.URL.Path, processService) || strings.HasPrefix(x.r.URL.Path, filesService)
}

var rpcCodes = map[errkind.Kind]connect.Code{
	errkind.Invalid:                connect.CodeInvalidArgument,
	errkind.TooLarge:               connect.CodeInvalidArgument,
	errkind.Forbidden:              connect.CodePermissionDenied,
	errkind.NotFound:               connect.CodeNotFound,
	errkind.Busy:                   connect.CodeResourceExhausted,
	errkind.Ended:                  connect.CodeUnavailable,
	access.Unauthorized:            connect.CodeUnauthenticated,
	notRunning:                     connect.CodeUnavailable,
	unsupported:                    connect.CodeUnimplemented,
	http.StatusServiceUnavailable:  connect.CodeUnavailable,
	http.StatusInternalServerError: connect.CodeInternal,
}

// rpcError returns nil for nil.
func (x *exchange) rpcError(err error) error {
	if _, hasCode := errors.AsType[*connect.Error](err); hasCode || err == nil {
		return err
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return connect.NewError(connect.CodeDeadlineExceeded, errors.New("the time is up"))
	case errors.Is(err, fs.ErrExist):
		return connect.NewError(connect.CodeAlreadyExists, err)
	}
	f := x.failureOf(err)
	code, isKnown := rpcCodes[f.Code]
	if !isKnown {
		code = connect.CodeFailedPrecondition
	}
	return connect.NewError(code, errors.New(f.Message))
}

// relay sends what next returns until that is nil, and keep-alives in between. The caller then makes next return.
func relay[T any](x *exchange, out *connect.ServerStream[T], keepAlive *T, next func() (*T, error)) error {
	type result struct {
		message *T
		err     error
	}
	results := make(chan result, 1)
	fetch := func() {
		message, err := next()
		results <- result{message, err}
	}
	silence := maxSilence
	if asked, err := strconv.ParseUint(x.r.Header.Get("Keepalive-Ping-Interval"), 10, 16); err == nil && asked > 0 {
		silence = min(silence, time.Duration(asked)*time.Second)
	}
	go fetch()
	for {
		message := keepAlive
		select {
		case <-time.After(silence):
		case r := <-results:
			if r.message == nil || r.err != nil {
				return r.err
			}
			message = r.message
			go fetch()
		}
		if err := out.Send(message); err != nil {
			return err
		}
	}
}
