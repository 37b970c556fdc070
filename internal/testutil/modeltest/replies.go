package modeltest

import (
	"encoding/json"
	"net/http"
)

// Reply is one step of a script.
type Reply func(http.ResponseWriter, *http.Request)

type object = map[string]any

// Answer replies with a value as JSON.
func Answer(value any) Reply {
	content, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return Text(string(content))
}

// Text replies with any text, whether or not it fits the schema.
func Text(content string) Reply { return completion("stop", content, nil) }

// Refusal is the model's own refusal to answer.
func Refusal(reason string) Reply { return completion("stop", nil, reason) }

// CutOff is an answer that ran out of tokens.
func CutOff(start string) Reply { return completion("length", start, nil) }

// Filtered is an answer that a content filter withheld.
func Filtered() Reply { return completion("content_filter", nil, nil) }

// RateLimited asks the client to wait. With "0" a test loses no time.
func RateLimited(retryAfter string) Reply {
	failure := Failure(http.StatusTooManyRequests, "rate_limit_exceeded", "Rate limit reached.")
	return failure.WithHeader("Retry-After", retryAfter)
}

// OutOfQuota has the status of a rate limit, but never passes.
func OutOfQuota() Reply {
	return Failure(http.StatusTooManyRequests, "insufficient_quota", "The quota is spent.")
}

// Overloaded is a server's error that may be retried at once.
func Overloaded() Reply {
	failure := Failure(http.StatusServiceUnavailable, "server_error", "The model is overloaded.")
	return failure.WithHeader("Retry-After", "0")
}

// Silence lasts until the client gives up.
func Silence() Reply {
	return func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
}

// Failure is any error in the API's form.
func Failure(status int, code, message string) Reply {
	return respond(status, object{"error": object{"message": message, "type": code, "param": nil, "code": code}})
}

// WithHeader returns the reply with one more header.
func (reply Reply) WithHeader(name, value string) Reply {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(name, value)
		reply(w, r)
	}
}

func completion(finishReason string, content, refusal any) Reply {
	message := object{"role": "assistant", "content": content, "refusal": refusal}
	return respond(http.StatusOK, object{
		"object":  "chat.completion",
		"choices": []object{{"index": 0, "message": message, "finish_reason": finishReason}},
	})
}

func respond(status int, body object) Reply {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // the client may have left
	}
}
