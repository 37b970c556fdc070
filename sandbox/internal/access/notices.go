package access

import "context"

// noticeKey names something that the HTTP server wants to hear of a request.
type noticeKey int

const (
	knownKey noticeKey = iota
	streamKey
	revokedKey
)

// OnKnown returns a context under which a function is called once a request has shown a good token.
func OnKnown(ctx context.Context, function func()) context.Context {
	return on(ctx, knownKey, function)
}

// OnStream returns a context under which a function is called once a request has become a stream.
func OnStream(ctx context.Context, function func()) context.Context {
	return on(ctx, streamKey, function)
}

// OnRevoked returns a context under which a function is called once a stream's token has been revoked.
func OnRevoked(ctx context.Context, function func()) context.Context {
	return on(ctx, revokedKey, function)
}

// NoteKnown keeps a request's connection from being closed to make room for others.
func NoteKnown(ctx context.Context) { notify(ctx, knownKey) }

func on(ctx context.Context, key noticeKey, function func()) context.Context {
	return context.WithValue(ctx, key, func() {
		notify(ctx, key)
		function()
	})
}

func notify(ctx context.Context, key noticeKey) {
	if function, isWanted := ctx.Value(key).(func()); isWanted {
		function()
	}
}
