package broker

import (
	"bytes"
	"hardened/policy"
	"io"
	"net/http"
	"slices"
	"strings"
)

// WatchStrays reports each placeholder that is about to leave in a request: now
// if it is in the URL or a header, and while the body is read if it is there.
func WatchStrays(request *http.Request, credentials []policy.Credential, report func(policy.Credential)) {
	texts := []string{request.URL.RequestURI()}
	for _, values := range request.Header {
		for _, value := range values {
			texts = append(append(texts, value), parseField(value).keys...)
		}
	}
	watcher := &strayWatcher{ReadCloser: request.Body, unseen: slices.Clone(credentials), report: report}
	watcher.look([]byte(strings.Join(texts, "\n") + "\n"))
	if request.Body != nil && request.Body != http.NoBody && len(watcher.unseen) > 0 {
		request.Body = watcher
	}
}

type strayWatcher struct {
	io.ReadCloser
	unseen []policy.Credential
	report func(policy.Credential)
	tail   []byte
}

func (w *strayWatcher) Read(buffer []byte) (int, error) {
	size, err := w.ReadCloser.Read(buffer)
	w.look(buffer[:size])
	return size, err
}

func (w *strayWatcher) look(chunk []byte) {
	const longestPlaceholder = 64
	w.tail = append(w.tail, chunk...)
	w.unseen = slices.DeleteFunc(w.unseen, func(c policy.Credential) bool {
		isSeen := bytes.Contains(w.tail, []byte(c.StandIn))
		if isSeen {
			w.report(c)
		}
		return isSeen
	})
	w.tail = append(w.tail[:0], w.tail[max(len(w.tail)-longestPlaceholder, 0):]...)
}
