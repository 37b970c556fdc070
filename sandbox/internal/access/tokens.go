// Package access decides who is calling the service, and how much of it each caller sees and may use.
package access

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hardened/internal/node/nodekey"
	"hardened/internal/node/rootfile"
	"hardened/sandbox/internal/errkind"
	"path/filepath"
	"slices"
	"sync/atomic"
)

const minTokenLength = 16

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

// tokenHash is what tokens are found by, so that the time of a search says nothing of one.
type tokenHash [sha256.Size]byte

type tokenFile struct {
	path   string
	holder Caller
}

func (f tokenFile) read() (tokenHash, error) {
	token, err := rootfile.ReadSecret(f.path)
	if err == nil && len(token) < minTokenLength {
		err = fmt.Errorf("the token in %s has fewer than %d characters", f.path, minTokenLength)
	}
	return sha256.Sum256([]byte(token)), err
}

// Tokens follows their files, so that replacing or removing one applies to the next request.
type Tokens struct {
	files []tokenFile
	// known spares a caller the reading of every file but its own.
	known atomic.Pointer[map[tokenHash]tokenFile]
}

// ReadTokens wants a good token in each file. Its holder is known by the file's name.
func ReadTokens(operators, submitters []string) (*Tokens, error) {
	t, names := &Tokens{}, map[string]bool{}
	for i, path := range slices.Concat(operators, submitters) {
		holder := Caller{filepath.Base(path), Submitter}
		if i < len(operators) {
			holder.Role = Operator
		}
		if names[holder.Name] {
			return nil, fmt.Errorf("two token files are named %s, and their holders could not be told apart",
				holder.Name)
		}
		names[holder.Name] = true
		t.files = append(t.files, tokenFile{path, holder})
	}
	return t, t.reload()
}

// reload leaves out a file that is bad, and a token that two files have.
func (t *Tokens) reload() (problems error) {
	known := map[tokenHash]tokenFile{}
	var shared []tokenHash
	for _, file := range t.files {
		hash, err := file.read()
		if other, isShared := known[hash]; err == nil && isShared {
			shared = append(shared, hash)
			err = fmt.Errorf("%s has the same token as %s", file.path, other.holder.Name)
		}
		if err == nil {
			known[hash] = file
		}
		problems = errors.Join(problems, err)
	}
	for _, hash := range shared {
		delete(known, hash)
	}
	t.known.Store(&known)
	return problems
}

// Holder says whose token this is.
func (t *Tokens) Holder(token string) (caller Caller, isKnown bool) {
	hash := tokenHash(sha256.Sum256([]byte(token)))
	if caller, isKnown := t.confirm(hash); isKnown {
		return caller, true
	}
	_ = t.reload() // a bad file shuts out its own holder alone
	return t.confirm(hash)
}

func (t *Tokens) confirm(hash tokenHash) (caller Caller, isKnown bool) {
	if file, wasKnown := (*t.known.Load())[hash]; wasKnown {
		if current, err := file.read(); err == nil && current == hash {
			return file.holder, true
		}
	}
	return Caller{}, false
}

// Derive returns a token for one purpose, which changes when the caller's own does.
func (t *Tokens) Derive(caller Caller, purpose string) (string, error) {
	var own tokenHash
	if caller != Root {
		at := slices.IndexFunc(t.files, func(file tokenFile) bool { return file.holder == caller })
		if at < 0 {
			return "", errkind.Forbidden.Errorf("%s no longer has a token", caller.Name)
		}
		var err error
		if own, err = t.files[at].read(); err != nil {
			return "", errkind.Forbidden.Errorf("%s no longer has a token", caller.Name)
		}
	}
	derived, err := nodekey.Derive("sandbox token", string(own[:]), purpose)
	return hex.EncodeToString(derived), err
}
