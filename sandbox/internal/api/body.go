package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"os"
	"reflect"
	"strings"
)

const (
	jsonType = "application/json"
	// maxJSONSize has room for the largest source and input, and their escapes.
	maxJSONSize = 32 << 20
	// maxJSONValues is bounded too, since a value of three bytes takes a hundred once it is decoded.
	maxJSONValues = 100_000
)

func readBody(r *http.Request, limit int64) ([]byte, error) {
	tooLarge := func() error {
		return refuse(http.StatusRequestEntityTooLarge, "the body is larger than %d MiB", limit>>20)
	}
	if r.ContentLength > limit {
		return nil, tooLarge()
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, limit+1))
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, refuse(http.StatusRequestTimeout, "the body was too slow to arrive")
	case err != nil:
		return nil, refuse(http.StatusBadRequest, "the body cannot be read: %v", err)
	case int64(len(body)) > limit:
		return nil, tooLarge()
	}
	return body, nil
}

// readObject returns a body that begins as a JSON object does.
func readObject(r *http.Request) ([]byte, error) {
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != jsonType {
		return nil, refuse(http.StatusUnsupportedMediaType, "the Content-Type must be %s", jsonType)
	}
	body, err := readBody(r, maxJSONSize)
	switch {
	case err != nil:
		return nil, err
	case !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")):
		return nil, refuse(http.StatusBadRequest, "the body must be a JSON object")
	case countValues(body) > maxJSONValues:
		return nil, refuse(http.StatusRequestEntityTooLarge, "the body has more than %d JSON values", maxJSONValues)
	}
	return body, nil
}

// countValues counts the places where a nested value may begin.
func countValues(body []byte) (count int) {
	isInString := false
	for i := 0; i < len(body); i++ {
		switch b := body[i]; {
		case b == '\\':
			i++
		case b == '"':
			isInString = !isInString
		case !isInString && (b == ',' || b == '[' || b == '{'):
			count++
		}
	}
	return count
}

// decode refuses a field that it does not know, since a misspelt limit would be no limit.
func decode[Request any](r *http.Request) (request Request, err error) {
	body, err := readObject(r)
	if err != nil {
		return request, err
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&request)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := mistyped.Field[strings.LastIndexByte(mistyped.Field, '.')+1:]
		return request, refuse(http.StatusBadRequest, "the field %q has %.40s where it needs %s", field, mistyped.Value, nameOf(mistyped.Type))
	} else if err != nil {
		return request, refuse(http.StatusBadRequest, "the body is not a valid request: %.200s", strings.TrimPrefix(err.Error(), "json: "))
	}
	if len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		return request, refuse(http.StatusBadRequest, "the body goes on after its JSON object")
	}
	return request, nil
}

// nameOf is in JSON's terms.
func nameOf(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Slice:
		return "an array"
	case reflect.Struct:
		return "an object"
	case reflect.Float64:
		return "a number"
	default:
		return "an integer"
	}
}

// reply returns nil, for a handler to return: once the status has gone, no error can be told.
func reply(w http.ResponseWriter, status int, value any) error {
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
	return nil
}
