package files

import (
	"cmp"
	"context"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/wire"
	"io"
	"sync"
)

// Open reads a regular file, and follows links to it. The reader gives exactly the file's Size, or else an error.
// The context bounds the reading too.
func (c Client) Open(ctx context.Context, path string) (io.ReadCloser, lasting.File, error) {
	x, file, err := c.open(ctx, Request{Operation: Read, Path: []byte(path)})
	if err != nil {
		return nil, file, err
	}
	r := &reader{x: x, left: file.Size}
	r.finishIfWhole()
	return r, file, nil
}

type reader struct {
	x *exchange
	// left is what the server has yet to send.
	left  int64
	chunk []byte
	err   error
}

func (r *reader) Read(buffer []byte) (int, error) {
	if len(r.chunk) == 0 && r.err == nil {
		r.receive()
	}
	if len(r.chunk) == 0 {
		return 0, r.err
	}
	n := copy(buffer, r.chunk)
	r.chunk = r.chunk[n:]
	return n, nil
}

func (r *reader) receive() {
	_, chunk, err := r.x.read()
	if err != nil || len(chunk) == 0 || int64(len(chunk)) > r.left {
		r.err = cmp.Or(err, errNonsense)
		r.x.abort()
		return
	}
	r.chunk = chunk
	r.left -= int64(len(chunk))
	r.finishIfWhole()
}

func (r *reader) finishIfWhole() {
	if r.left == 0 {
		r.err = io.EOF
		r.x.finish()
	}
}

func (r *reader) Close() error {
	r.x.abort()
	return nil
}

var buffers = sync.Pool{New: func() any { return new([ChunkSize]byte) }}

// Write makes or replaces a file, and makes its parents. Without a mode a file keeps its own, and a new one has 644.
// The file changes only once the content has come to its end. An error of the content is returned as it is.
func (c Client) Write(ctx context.Context, path string, content io.Reader, mode *uint32) (lasting.File, error) {
	x, _, err := c.open(ctx, Request{Operation: Write, Path: []byte(path), Mode: mode})
	if err != nil {
		return lasting.File{}, err
	}
	defer x.abort()
	// The server may fail at any time, and then the rest need not be sent.
	var reply Reply
	answered := make(chan error, 1)
	go func() {
		var err error
		if reply, _, err = x.read(); err == nil && !accept(reply.File) {
			err = errNonsense
		}
		if err != nil {
			x.abort()
		}
		answered <- err
	}()
	isSent, err := x.sendContent(content)
	if err != nil {
		return lasting.File{}, err
	}
	if err := <-answered; err != nil || !isSent {
		return lasting.File{}, cmp.Or(err, x.lost())
	}
	x.finish()
	return *reply.File, nil
}

// sendContent returns only the content's errors. If the connection fails, the answer says why.
func (x *exchange) sendContent(content io.Reader) (isSent bool, _ error) {
	buffer := buffers.Get().(*[ChunkSize]byte)
	defer buffers.Put(buffer)
	for {
		n, err := content.Read(buffer[:])
		if n > 0 && wire.Write(x.conn.Conn, nil, buffer[:n]) != nil {
			return false, nil
		}
		if err == io.EOF {
			return wire.Write(x.conn.Conn, nil, nil) == nil, nil
		} else if err != nil {
			return false, err
		}
	}
}
