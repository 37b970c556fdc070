package webhook

import (
	"context"
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/policy"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

var indicator = record.Entry{Event: record.EventIndicator, Indicator: &record.Indicator{Pattern: "syscall_abuse"}}

// trial is a webhook with a server of its own.
type trial struct {
	*Webhook
	settings policy.Monitor
	requests atomic.Int64
	failures []error
}

// newTrial's server answers with each status in turn, and then stays with the last. For 0 it never answers.
func newTrial(t *testing.T, statuses ...int) *trial {
	trial := &trial{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		status := statuses[min(int(trial.requests.Add(1)), len(statuses))-1]
		if status == 0 {
			<-t.Context().Done()
			return
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	trial.settings.Webhook = server.URL + "/hush"
	failed := func(err error) { trial.failures = append(trial.failures, err) }
	trial.Webhook = New(func() policy.Monitor { return trial.settings }, failed)
	trial.pause = time.Millisecond
	return trial
}

// send offers the entries, and stops the webhook.
func (t *trial) send(grace time.Duration, entries ...record.Entry) string {
	for _, entry := range entries {
		t.Offer(entry)
	}
	ctx, stop := context.WithCancel(context.Background())
	stop()
	t.Run(ctx, grace)
	return fmt.Sprint(t.requests.Load(), " ", t.failures)
}

func TestOnlyWhatMayPassIsTriedAgain(t *testing.T) {
	for want, statuses := range map[string][]int{
		"1 []": {204},
		"3 []": {503, 429, 200},
		"3 [the server answered with status 500]": {500},
		"1 [the server answered with status 401]": {401, 200},
		"1 [the server answered with status 307]": {307, 200},
	} {
		got := newTrial(t, statuses...).send(time.Minute, indicator, record.Entry{Event: record.EventKill})
		if got != want {
			t.Errorf("%v: got %q, want %q", statuses, got, want)
		}
	}
}

func TestWithoutAURLNothingIsSentOrFails(t *testing.T) {
	trial := newTrial(t, 200)
	trial.settings.Webhook = ""
	if got := trial.send(time.Minute, indicator); got != "0 []" {
		t.Error(got)
	}
}

func TestASilentServerTimesOut(t *testing.T) {
	trial := newTrial(t, 0)
	trial.client.Timeout = 20 * time.Millisecond
	if got := trial.send(time.Hour, indicator); len(trial.failures) != 1 || strings.Contains(got, "hush") {
		t.Error(got)
	}
}

func TestASilentServerHoldsUpNeitherOffersNorTheEnd(t *testing.T) {
	trial := newTrial(t, 0)
	for range queueLength + 3 {
		trial.Offer(indicator)
	}
	if len(trial.failures) != 3 || !errors.Is(trial.failures[0], errQueueFull) {
		t.Errorf("got %v", trial.failures)
	}
	if trial.send(20 * time.Millisecond); len(trial.failures) != queueLength+3 {
		t.Errorf("%d failures", len(trial.failures))
	}
}

// The test's own server stands in for a metadata service.
func TestAForbiddenAddressIsNotDialled(t *testing.T) {
	trial := newTrial(t, 200)
	trial.client = newClient(netip.Addr.IsLoopback)
	got := trial.send(time.Minute, indicator)
	if trial.requests.Load() != 0 || !errors.Is(errors.Join(trial.failures...), errForbidden) {
		t.Error(got)
	}
}

func TestATokenThatOthersCanReadIsNotUsed(t *testing.T) {
	trial := newTrial(t, 200)
	file := filepath.Join(t.TempDir(), "token")
	if err := errors.Join(os.WriteFile(file, []byte("hush"), 0o600), os.Chmod(file, 0o644)); err != nil {
		t.Fatal(err)
	}
	trial.settings.WebhookTokenFile = file
	got := trial.send(time.Minute, indicator)
	if !strings.HasPrefix(got, "0 [") || !strings.Contains(got, "chmod 600") {
		t.Error(got)
	}
}
