// Package access decides who is calling the service, and how much of it each caller sees and may use.
package access

import (
	"bytes"
	"crypto/sha256"
	"hardened/internal/plaintext"
	"sync"
	"time"
)

// The rest after each reading of all token files is at least leastRest, and restFactor times what that took.
const (
	leastRest  = 50 * time.Millisecond
	restFactor = 20
)

// Role is what a caller may see.
type Role string

// The roles.
const (
	// Submitter sees its own runs and sandboxes.
	Submitter Role = "submitter"
	// Operator sees everyone's, and the node. It answers the requests of held connections.
	Operator Role = "operator"
)

// Caller is the holder of one token.
type Caller struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
}

// Root is whoever reaches a Unix socket, and shows no token.
var Root = Caller{"root", Operator}

// asOwner has the role too, since a submitter's token file may be named root.
func (c Caller) asOwner() string { return string(c.Role) + ":" + c.Name }

func (c Caller) sees(owner string) bool { return c.Role == Operator || c.asOwner() == owner }

// TokenHash is what tokens are found by, so that the time of a search says nothing of one.
type TokenHash [sha256.Size]byte

// TokenSource is the token files, or a way to the process that may read them.
type TokenSource interface {
	// Confirm reads only the file that had the token at the last reload, unless that is a while ago.
	Confirm(TokenHash) (caller Caller, isKnown bool)
	// Reload reads every file.
	Reload()
	// Version changes with a caller's token, and is empty if that has none.
	Version(Caller) string
	// Derive returns a token for one purpose, which changes when the caller's own does.
	Derive(caller Caller, purpose string) (string, error)
}

// Tokens follows their files, so that adding, replacing or removing one applies to the next request.
type Tokens struct {
	TokenSource

	reloading    sync.Mutex
	began, rests time.Time
}

// Holder says whose token this is.
func (t *Tokens) Holder(token string) (caller Caller, isKnown bool) {
	// A client may have sent all of a file like the service's own.
	hash := TokenHash(sha256.Sum256(bytes.TrimSpace(plaintext.Decode([]byte(token)))))
	if caller, isKnown := t.Confirm(hash); isKnown {
		return caller, true
	}
	t.awaitReload()
	return t.Confirm(hash)
}

// awaitReload shares one reading among all who waited for it, since anyone can show an unknown token.
func (t *Tokens) awaitReload() {
	asked := time.Now()
	t.reloading.Lock()
	defer t.reloading.Unlock()
	if t.began.After(asked) {
		return
	}
	time.Sleep(time.Until(t.rests))
	t.began = time.Now()
	t.Reload()
	t.rests = time.Now().Add(min(max(leastRest, restFactor*time.Since(t.began)), time.Second))
}
