package e2b

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"hardened/sandbox/internal/access"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

func isSigned(r *http.Request) bool { return r.URL.Path == "/files" && r.URL.Query().Has("signature") }

// bySignature admits a request whose URL a client has signed with a sandbox's token, for one path and one user.
func (d *door) bySignature(handle handler) handler {
	return func(x *exchange) error {
		proves, err := proofOf(x.r)
		if err != nil {
			return err
		}
		id, err := d.findSigner(x, proves)
		if err != nil {
			return err
		}
		return d.enter(x, id, access.Control, proves, handle)
	}
}

func proofOf(r *http.Request) (access.Proof, error) {
	query := r.URL.Query()
	operation := "read"
	if r.Method == http.MethodPost {
		operation = "write"
	}
	user := query.Get("username")
	if strings.Contains(user, ":") { // or the signed text could be split in another way
		return nil, errkind.Invalid.Errorf("the user of a signed URL cannot have a colon")
	}
	suffix := ""
	if text := query.Get("signature_expiration"); text != "" {
		if expires, err := strconv.ParseInt(text, 10, 64); err != nil || expires < time.Now().Unix() {
			return nil, access.Unauthorized.Errorf("the URL has expired")
		}
		suffix = ":" + text
	}
	prefix := query.Get("path") + ":" + operation + ":" + user + ":"
	isShown := access.Shows(query.Get("signature"))
	return func(token string) bool {
		digest := sha256.Sum256([]byte(prefix + token + suffix))
		return isShown("v1_" + base64.RawStdEncoding.EncodeToString(digest[:]))
	}, nil
}

// findSigner tries each sandbox, since the URL names none. Anyone can ask for that work, so one is done at a time.
func (d *door) findSigner(x *exchange, proves access.Proof) (id string, _ error) {
	ctx := x.r.Context()
	if err := d.searching.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer d.searching.Release(1)
	sandboxes, err := d.quotas.Lasting(lasting.Owner{IsOperator: true}).List(ctx)
	if err != nil {
		return "", err
	}
	for _, s := range slices.Backward(sandboxes) {
		if s.State == lasting.Ended {
			continue
		}
		call, _, err := d.quotas.AdmitToSandbox(ctx, s.ID, access.Control, proves)
		if err == nil {
			call.Close()
		}
		if !errors.Is(err, errkind.NotFound) {
			return s.ID, err
		}
	}
	return "", access.Unauthorized.Errorf("the signature is wrong, or its sandbox has ended")
}
