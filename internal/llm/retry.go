package llm

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/sashabaranov/go-openai"
)

const (
	firstWait = 500 * time.Millisecond
	maxWait   = time.Minute
)

func (c *Client) completeWithRetries(ctx context.Context, request openai.ChatCompletionRequest) (string, error) {
	wait := firstWait
	for attempt := 1; ; attempt++ {
		content, header, err := c.complete(ctx, request)
		if !isTransient(err) || attempt == c.endpoint.Attempts {
			return content, err
		}
		pause, isAsked := retryAfter(header)
		if !isAsked {
			// Jitter spreads out the callers that were turned away together.
			pause = wait - rand.N(wait/4)
		}
		if deadline, ok := ctx.Deadline(); pause > maxWait || ok && pause > time.Until(deadline) {
			return "", err
		}
		if stopped := c.sleep(ctx, pause); stopped != nil {
			return "", errors.Join(err, stopped)
		}
		wait = min(2*wait, maxWait)
	}
}

func isTransient(err error) bool {
	return errors.Is(err, ErrRateLimited) || errors.Is(err, ErrUnavailable) || errors.Is(err, ErrTimeout)
}

// retryAfter reads how long the endpoint asks to be left alone.
func retryAfter(header http.Header) (time.Duration, bool) {
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(time.Until(date), 0), true
	}
	pause, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms")
	if err != nil {
		pause, err = time.ParseDuration(header.Get("Retry-After") + "s")
	}
	return pause, err == nil && pause >= 0
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
