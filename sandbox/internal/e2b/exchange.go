package e2b

import (
	"bytes"
	"encoding/json"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// maxBodySize bounds every body but a file's.
const maxBodySize = 1 << 20

// exchange is one request, and its answer.
type exchange struct {
	w http.ResponseWriter
	r *http.Request
	// call and backend are nil until the request has been admitted.
	call    *access.Request
	backend lasting.Backend
	// sandbox is the only one that a request to envd or for code may use.
	sandbox lasting.Sandbox
}

// handler answers, unless it returns an error.
type handler func(*exchange) error

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{w: w, r: r}
	if err := h(x); err != nil {
		x.fail(err)
	}
}

func (x *exchange) set(header, value string) { x.w.Header().Set(header, value) }

// number reads one from the query.
func (x *exchange) number(name string, byDefault, least, most int64) (int64, error) {
	text := x.r.URL.Query().Get(name)
	if text == "" {
		return byDefault, nil
	}
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil || value < least || value > most {
		return 0, errkind.Invalid.Errorf("%s is a number from %d to %d, and not %.32q", name, least, most, text)
	}
	return value, nil
}

// decode takes an empty body for an empty object. It refuses an unknown field, which might have asked for a limit.
func (x *exchange) decode(value any) error {
	body, err := io.ReadAll(io.LimitReader(x.r.Body, maxBodySize+1))
	switch {
	case err != nil:
		return unreadable(err)
	case len(body) > maxBodySize:
		return errkind.TooLarge.Errorf("the body is larger than %d MiB", maxBodySize>>20)
	case len(body) == 0:
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(value); err != nil {
		const format = "the body is not a request that this service knows: %.200s"
		return errkind.Invalid.Errorf(format, strings.TrimPrefix(err.Error(), "json: "))
	}
	if len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		return errkind.Invalid.Errorf("the body goes on after its JSON object")
	}
	return nil
}

// reply fails only before it has sent anything.
func (x *exchange) reply(status int, value any) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	x.set("Content-Type", "application/json")
	x.w.WriteHeader(status)
	_, _ = x.w.Write(body)
	return nil
}

// acknowledge answers for a call that makes no value.
func (x *exchange) acknowledge(err error) error {
	if err == nil {
		x.w.WriteHeader(http.StatusNoContent)
	}
	return err
}
