package e2b

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"maps"
	"strings"
)

const (
	// idempotencyKey is the one in a sandbox's metadata under which its create is remembered, across restarts too.
	idempotencyKey        = "hardened.idempotency_key"
	maxIdempotencyKeySize = 255
)

// createOnce returns the sandbox that an earlier request with the same key has made, unless that has ended.
func (d *door) createOnce(x *exchange, spec lasting.Spec) (none lasting.Sandbox, _ error) {
	ctx, key := x.r.Context(), x.r.Header.Get("Idempotency-Key")
	if key == "" {
		return x.backend.Create(ctx, spec)
	}
	if len(key) > maxIdempotencyKeySize {
		return none, errkind.Invalid.Errorf("an idempotency key has at most %d characters", maxIdempotencyKeySize)
	}
	prefix := digestOf(x.call.Caller, key) + "-"
	if _, isUnderWay := d.creating.LoadOrStore(prefix, true); isUnderWay {
		x.set("Retry-After", "1")
		return none, errkind.Busy.Errorf("a sandbox with this idempotency key is being created")
	}
	defer d.creating.Delete(prefix)

	public := spec // a digest would let a reader of the metadata test guesses of a secret
	public.Env = nil
	public.Keys = nil
	mark := prefix + digestOf(public)
	sandboxes, err := x.backend.List(ctx)
	if err != nil {
		return none, err
	}
	for _, s := range sandboxes {
		switch earlier := s.Metadata[idempotencyKey]; {
		case s.State == lasting.Ended || s.Owner.Name != x.call.Caller.Name: // an operator sees others' too
		case earlier == mark:
			return s, nil
		case strings.HasPrefix(earlier, prefix):
			return none, conflict.Errorf("this idempotency key has been used for a different request")
		}
	}
	metadata := map[string]string{}
	maps.Copy(metadata, spec.Metadata)
	metadata[idempotencyKey] = mark
	spec.Metadata = metadata
	return x.backend.Create(ctx, spec)
}

func digestOf(values ...any) string {
	encoded, _ := json.Marshal(values) // they are plain data
	return fmt.Sprintf("%.16x", sha256.Sum256(encoded))
}

func callersMetadata(s lasting.Sandbox) map[string]string {
	metadata := map[string]string{}
	maps.Copy(metadata, s.Metadata)
	delete(metadata, idempotencyKey)
	return metadata
}
