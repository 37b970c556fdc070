package server

import (
	"errors"
	"io"
	"net/http"
	"testing"
	"time"
)

func TestAHandlerCanWaitForAStalledReaderAndThenGiveUp(t *testing.T) {
	overBoth(t, func(t *testing.T, post poster) {
		const size = 32 << 20
		controllers, ended := make(chan *http.ResponseController, 1), make(chan struct{})
		response := post(nil, func(w http.ResponseWriter, _ *http.Request) {
			controller := http.NewResponseController(w)
			err := controller.SetWriteDeadline(time.Time{})
			controllers <- controller
			for chunk := make([]byte, 1<<20); err == nil; {
				_, err = w.Write(chunk)
			}
			close(ended)
		})
		time.Sleep(quiet)
		_, err := io.CopyN(io.Discard, response, size)
		if err := errors.Join(err, (<-controllers).SetWriteDeadline(time.Now().Add(patience))); err != nil {
			t.Fatal(err)
		}
		select {
		case <-ended:
		case <-time.After(forever / 2):
			t.Error("the handler is still writing")
		}
	})
}
