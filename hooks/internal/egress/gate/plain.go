package gate

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"hardened/hooks/internal/egress/tcprelay"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// These take only spellings that every server reads in one way, so none can find a request where the gate saw none.
var (
	requestLine = regexp.MustCompile(`^[A-Z-]+ [/*][!-~]* HTTP/1\.[01]\r\n$`)
	headerLine  = regexp.MustCompile("^([\\w!#$%&'*+.^`|~-]+):[^\\x00\\r\\n]*\\r\\n$")
	chunkLine   = regexp.MustCompile(`^([0-9a-fA-F]{1,15}) *(;[ -~]*)?\r\n$`)
)

const crlf = "\r\n"

var (
	errTooLong   = errors.New("too long")
	errMalformed = errors.New("a malformed chunk")
)

// plainRequests reads HTTP/1 for a host that has no rule and no credential, where only each request's name matters.
type plainRequests struct {
	*flow
	from *bufio.Reader
	// head has been read, and not yet forwarded.
	head []byte
}

// passHTTP relays requests and answers byte for byte. From the first request that is refused, asks for an upgrade or
// is spelt oddly, it leaves the client to serveHTTP, which writes each request anew.
func (f *flow) passHTTP(ctx context.Context, greeting []byte) {
	unread := bytes.NewBuffer(greeting)
	p := &plainRequests{flow: f, from: bufio.NewReader(io.MultiReader(unread, f.client))}
	first, err := p.next()
	isDetached := errors.Is(err, tcprelay.ErrDetach)
	if err == nil {
		server, err := f.dial(ctx)
		if err != nil {
			return
		}
		isDetached = tcprelay.Run(ctx, f.client, server, func(to io.Writer) error { return p.forwardAll(to, first) })
	} else if errors.Is(err, io.EOF) {
		tcprelay.Close(f.client)
	}
	if !isDetached {
		return
	}
	buffered, _ := p.from.Peek(p.from.Buffered())
	rest := slices.Concat(p.head, buffered, unread.Bytes())
	if !f.isOnlyRecorded() {
		f.serveHTTP(ctx, rest, protocolHTTP1)
		return
	}
	if line, _, _ := bytes.Cut(rest, []byte(crlf)); !requestLine.MatchString(string(line) + crlf) {
		f.waivesNames() // as for a forward proxy, to which a client sends a whole URL or CONNECT
	}
	f.pass(ctx, rest, nil)
}

func (p *plainRequests) forwardAll(to io.Writer, request *http.Request) (err error) {
	for err == nil {
		err = p.forward(to, request)
		if err == nil {
			request, err = p.next()
		}
	}
	return err
}

// next reads a request's head. The error is [tcprelay.ErrDetach] if it may not pass as it is.
func (p *plainRequests) next() (*http.Request, error) {
	fields, err := p.readHead()
	switch {
	case errors.Is(err, errTooLong):
		p.gate.overLimit("%d KiB in a request's headers", maxHeaderBytes>>10)
		return nil, tcprelay.ErrDetach
	case errors.Is(err, os.ErrDeadlineExceeded):
		p.gate.overLimit("%v for a request's headers", greetingTimeout)
		return nil, err
	case err != nil:
		return nil, err
	}
	request, err := http.ReadRequest(bufio.NewReaderSize(bytes.NewReader(p.head), 256))
	if err != nil || !hasPlainFraming(request, fields) || fields["Upgrade"] > 0 || p.isInspected(p.host()) {
		return nil, tcprelay.ErrDetach
	}
	// The request may settle the flow on another of its names.
	if (&exchange{flow: p.flow}).decide(request) != nil || p.isInspected(p.host()) || p.isProxiedInPlain() {
		return nil, tcprelay.ErrDetach
	}
	return request, nil
}

// hasPlainFraming reports whether a request names a host, and says in just one way where it ends.
func hasPlainFraming(request *http.Request, fields map[string]int) bool {
	return request.Host != "" && fields["Content-Length"]+fields["Transfer-Encoding"] <= 1 &&
		fields["Transfer-Encoding"] == len(request.TransferEncoding)
}

// readHead returns how often each header occurs.
func (p *plainRequests) readHead() (map[string]int, error) {
	p.head = nil
	if _, err := p.from.Peek(1); err != nil {
		return nil, err
	}
	_ = p.client.SetReadDeadline(time.Now().Add(greetingTimeout))
	defer func() { _ = p.client.SetReadDeadline(time.Time{}) }()
	line, err := p.readLine()
	if err != nil {
		return nil, err
	}
	if !requestLine.Match(line) {
		return nil, tcprelay.ErrDetach
	}
	return p.readFields()
}

func (p *plainRequests) readFields() (map[string]int, error) {
	for fields := map[string]int{}; ; {
		line, err := p.readLine()
		if err != nil || string(line) == crlf {
			return fields, err
		}
		match := headerLine.FindSubmatch(line)
		if match == nil {
			return nil, tcprelay.ErrDetach
		}
		// Some servers take an underscore for a hyphen.
		fields[http.CanonicalHeaderKey(string(bytes.ReplaceAll(match[1], []byte("_"), []byte("-"))))]++
	}
}

// readLine adds a line to the head, and returns it.
func (p *plainRequests) readLine() ([]byte, error) {
	for start := len(p.head); ; {
		part, err := p.from.ReadSlice('\n')
		p.head = append(p.head, part...)
		if len(p.head) > maxHeaderBytes {
			return nil, errTooLong
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return p.head[start:], err
		}
	}
}

func (p *plainRequests) forward(to io.Writer, request *http.Request) error {
	request.Body = io.NopCloser(p.from)
	p.watchStrays(request)
	if _, err := to.Write(p.head); err != nil {
		return err
	}
	if len(request.TransferEncoding) > 0 {
		return p.forwardChunks(to, request.Body)
	}
	_, err := io.CopyN(to, request.Body, request.ContentLength)
	return err
}

// forwardChunks reads the chunks' data from body. It checks all that is between them before the server sees it.
func (p *plainRequests) forwardChunks(to io.Writer, body io.Reader) error {
	for {
		p.head = nil
		line, err := p.readLine()
		if err != nil {
			return err
		}
		match := chunkLine.FindSubmatch(line)
		if match == nil || bytes.Count(line, []byte(`"`))%2 != 0 {
			return errMalformed
		}
		size, _ := strconv.ParseInt(string(match[1]), 16, 64)
		if size == 0 {
			return p.forwardTrailers(to)
		}
		if _, err := to.Write(line); err != nil {
			return err
		}
		if _, err := io.CopyN(to, body, size); err != nil {
			return err
		}
		line, err = p.readLine()
		if err != nil {
			return err
		}
		if string(line) != crlf {
			return errMalformed
		}
		if _, err := to.Write(line); err != nil {
			return err
		}
	}
}

func (p *plainRequests) forwardTrailers(to io.Writer) error {
	fields, err := p.readFields()
	if errors.Is(err, tcprelay.ErrDetach) || fields["Host"] > 0 {
		return errMalformed
	}
	if err == nil {
		_, err = to.Write(p.head)
	}
	return err
}
