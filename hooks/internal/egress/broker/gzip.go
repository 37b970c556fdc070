package broker

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
)

// gzipMembers reads one member after another, as gzip's own reader does, but ends before a padding of zeros.
type gzipMembers struct {
	from   *bufio.Reader
	member *gzip.Reader
}

func decodeGzip(from *bufio.Reader) (io.Reader, error) {
	member, err := gzip.NewReader(from)
	return &gzipMembers{from, member}, err
}

func (g *gzipMembers) Read(buffer []byte) (int, error) {
	g.member.Multistream(false)
	size, err := g.member.Read(buffer)
	if !errors.Is(err, io.EOF) {
		return size, err
	}
	switch next, err := g.from.Peek(1); {
	case err != nil:
		return size, err
	case next[0] == 0:
		return size, io.EOF
	}
	return size, g.member.Reset(g.from)
}
