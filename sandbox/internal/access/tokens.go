// Package access decides who is calling the service, and how much of it each caller sees and may use.
package access

import (
	"crypto/sha256"
	"fmt"
	"hardened/internal/rootfile"
	"path/filepath"
)

const minTokenLength = 16

// Role is what a caller may see.
type Role string

// The roles.
const (
	// Submitter sees its own runs and sandboxes.
	Submitter Role = "submitter"
	// Operator sees everyone's, and the node.
	Operator Role = "operator"
)

// Caller is the holder of one token.
type Caller struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
}

// Root is whoever reaches a Unix socket, and shows no token.
var Root = Caller{"root", Operator}

func (c Caller) sees(owner Caller) bool { return c == owner || c.Role == Operator }

// Tokens finds callers by the hashes of their tokens, so that the time of a search says nothing of a token.
type Tokens map[[sha256.Size]byte]Caller

// Read adds the token in each file. Its holder is known by the file's name.
func (t Tokens) Read(role Role, files []string) error {
	for _, file := range files {
		token, err := rootfile.ReadSecret(file)
		if err != nil {
			return err
		}
		if len(token) < minTokenLength {
			return fmt.Errorf("the token in %s has fewer than %d characters", file, minTokenLength)
		}
		hash, caller := sha256.Sum256([]byte(token)), Caller{filepath.Base(file), role}
		for otherHash, other := range t {
			if otherHash == hash {
				return fmt.Errorf("%s has the same token as %s", file, other.Name)
			}
			if other.Name == caller.Name {
				return fmt.Errorf("two token files are named %s, and their holders could not be told apart", caller.Name)
			}
		}
		t[hash] = caller
	}
	return nil
}

// Holder says whose token this is.
func (t Tokens) Holder(token string) (caller Caller, isKnown bool) {
	caller, isKnown = t[sha256.Sum256([]byte(token))]
	return caller, isKnown
}
