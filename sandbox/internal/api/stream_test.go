package api

import (
	"cmp"
	"encoding/json"
	_ "hardened/internal/testutil/seeded"
	"hardened/sandbox"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func streamOf(work func(sandbox.Progress) (sandbox.Result, error)) (events []event, err error) {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", nil)
	r.Header.Set("Accept", streamType)
	err = (&exchange{w: w, r: r}).replyWithResult(work)
	for line := range strings.Lines(w.Body.String()) {
		events = append(events, event{})
		if err := json.Unmarshal([]byte(line), &events[len(events)-1]); err != nil {
			return nil, err
		}
	}
	return events, err
}

func TestStreamedTextAndBytesAreTheSameWhereverItIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom([]string{
			"a", "\n", "é", "€", "😀", "\ufffd", "\xff", "\xf0\x9f", "\x80",
		}))
		printed := strings.Join(pieces.Draw(t, "pieces"), "")
		events, err := streamOf(func(progress sandbox.Progress) (sandbox.Result, error) {
			for chunk := range slices.Chunk([]byte(printed), rapid.IntRange(1, 5).Draw(t, "chunk size")) {
				progress.Output(sandbox.Stdout, chunk)
				progress.Output(sandbox.Stderr, chunk)
			}
			return sandbox.Result{}, nil
		})
		if err != nil {
			t.Fatal(err)
		}
		got, exact := map[sandbox.Stream]string{}, map[sandbox.Stream]string{}
		for _, e := range events[:len(events)-1] {
			got[e.Output.Stream] += e.Output.Text
			exact[e.Output.Stream] += cmp.Or(string(e.Output.Base64), e.Output.Text)
		}
		if exact[sandbox.Stdout] != printed || exact[sandbox.Stderr] != printed {
			t.Fatalf("got the bytes %q, want %q on each", exact, printed)
		}
		if want := string([]rune(printed)); got[sandbox.Stdout] != want || got[sandbox.Stderr] != want {
			t.Fatalf("got %q, want %q on each", got, want)
		}
	})
}

func TestAnErrorIsAStatusUntilTheStreamHasBegun(t *testing.T) {
	events, err := streamOf(func(sandbox.Progress) (sandbox.Result, error) { return sandbox.Result{}, sandbox.ErrBusy })
	if len(events) > 0 || err == nil {
		t.Errorf("before any event: got %v and the error %v", events, err)
	}
	events, err = streamOf(func(progress sandbox.Progress) (sandbox.Result, error) {
		progress.Output(sandbox.Stdout, []byte("so far"))
		return sandbox.Result{}, sandbox.ErrEnded
	})
	if err != nil || len(events) != 2 || events[1].Error.Status != http.StatusConflict {
		t.Errorf("after an event: got %v and the error %v", events, err)
	}
}
