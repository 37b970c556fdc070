package broker

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnAnswerThatGetsNoDecoderIsWithheld(t *testing.T) {
	shared := largeDecoders
	defer func() { largeDecoders = shared }()
	synctest.Test(t, func(t *testing.T) {
		largeDecoders = make(chan struct{}, 1) // the clock advances only past a channel that is made here
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		search := func() error {
			response := &http.Response{
				Header: http.Header{"Grpc-Encoding": {"zstd"}}, Body: http.NoBody,
				Request: httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil),
			}
			searched, err := new(Transport).search(response, NewMask(secret), &slot{})
			if err != nil {
				return err
			}
			return searched.Body.Close()
		}
		other := &slot{}
		other.tryTake()
		err := search()
		if _, isWithheld := errors.AsType[*WithheldError](err); !isWithheld {
			t.Fatalf("while every decoder is in use: %v", err)
		}
		time.AfterFunc(29*time.Second, other.release)
		if err := search(); err != nil {
			t.Errorf("when one is freed in time: %v", err)
		}
	})
}
