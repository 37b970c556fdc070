package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"hardened/internal/jsonfile"
	"hardened/internal/plaintext"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/spool"
	"io"
	"mime"
	"net/http"
	"os"
	"reflect"
	"strings"
	"unicode/utf8"
)

const (
	jsonType = "application/json"
	// maxJSONSize has room for the largest source and input, and their escapes.
	maxJSONSize = 32 << 20
	// maxJSONValues is bounded too, since a value of three bytes takes a hundred once it is decoded.
	maxJSONValues = 100_000
)

// withBody waits for the whole body outside memory. It hands that to a function, which must wait for nothing.
func withBody(r *http.Request, limit int64, use func(body *spool.Buffer) error) error {
	tooLarge := errkind.TooLarge.Errorf("the body is larger than %d MiB", limit>>20)
	if r.ContentLength > limit {
		return tooLarge
	}
	var body spool.Buffer
	defer body.Close()
	size, err := io.Copy(&body, io.LimitReader(bodyReader{r.Body}, limit+1))
	if err != nil {
		return err
	}
	if size > limit {
		return tooLarge
	}
	release, err := spool.Reserve(r.Context(), size)
	if err != nil {
		return err
	}
	defer release()
	return use(&body)
}

// bodyReader tells the sender's failures from the spool's.
type bodyReader struct{ body io.Reader }

func (b bodyReader) Read(p []byte) (int, error) {
	count, err := b.body.Read(p)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = tooSlow.Errorf("the body was too slow to arrive")
	case err != nil && !errors.Is(err, io.EOF):
		err = errkind.Invalid.Errorf("the body cannot be read: %v", err)
	}
	return count, err
}

// readObject parses a body that begins as a JSON object does.
func readObject[T any](r *http.Request, parse func([]byte) (T, error)) (parsed T, err error) {
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != jsonType {
		return parsed, notJSON.Errorf("the Content-Type must be %s", jsonType)
	}
	err = withBody(r, maxJSONSize, func(spooled *spool.Buffer) error {
		body, err := spooled.Bytes()
		if len(body) > 0 && body[0] >= utf8.RuneSelf { // only a byte order mark is worth a copy
			body = plaintext.Decode(body)
		}
		switch {
		case err != nil:
			return err
		case !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")):
			return errkind.Invalid.Errorf("the body must be a JSON object")
		case jsonfile.CountValues(body) > maxJSONValues:
			return errkind.TooLarge.Errorf("the body has more than %d JSON values", maxJSONValues)
		}
		parsed, err = parse(body)
		return err
	})
	return parsed, err
}

// decode refuses a field that it does not know, since a misspelt limit would be no limit.
func decode[Request any](body []byte) (request Request, err error) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&request)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := mistyped.Field[strings.LastIndexByte(mistyped.Field, '.')+1:]
		needed := cmp.Or(jsonNames[mistyped.Type.Kind()], "an integer")
		return request, errkind.Invalid.Errorf(
			"the field %q has %.40s where it needs %s", field, mistyped.Value, needed)
	} else if err != nil {
		return request, errkind.Invalid.Errorf(
			"the body is not a valid request: %.200s", strings.TrimPrefix(err.Error(), "json: "))
	}
	if len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		return request, errkind.Invalid.Errorf("the body goes on after its JSON object")
	}
	return request, nil
}

var jsonNames = map[reflect.Kind]string{
	reflect.String: "a string", reflect.Slice: "an array", reflect.Struct: "an object", reflect.Float64: "a number",
	reflect.Map: "an object", reflect.Bool: "true or false",
}
