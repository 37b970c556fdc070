package hooks

import (
	"errors"
	"hardened/hooks/internal/audit"
	"hardened/internal/layout"
)

// Chain describes an intact audit log.
type Chain struct {
	Entries int `json:"entries"`
	// Sequence is the number of the newest entry.
	Sequence uint64 `json:"seq"`
	// Head is the hash of the newest entry. Only a copy of it kept
	// elsewhere can show that the log was cut short, or rewritten whole.
	Head string `json:"head"`
	// HeadsFound counts the earlier heads that the log holds. Any others are older than its oldest entry.
	HeadsFound int `json:"heads_found"`
}

// VerifyAudit checks the audit log's hash chain. The error names the first line that breaks it.
// The log must still hold any earlier heads, each written SEQUENCE:HASH as in the system log.
func VerifyAudit(earlierHeads ...string) (Chain, error) {
	return verifyAudit(layout.RecordsDir, earlierHeads)
}

func verifyAudit(dir string, earlierHeads []string) (_ Chain, err error) {
	earlier := make([]audit.Head, len(earlierHeads))
	for i, text := range earlierHeads {
		if earlier[i], err = audit.ParseHead(text); err != nil {
			return Chain{}, err
		}
	}
	head, entries, err := audit.Verify(dir, earlier...)
	if err != nil {
		return Chain{}, err
	}
	chain := Chain{Entries: entries, Sequence: head.Sequence, Head: head.Hash}
	for _, h := range earlier {
		if h.Sequence > head.Sequence-uint64(entries) {
			chain.HeadsFound++
		}
	}
	if len(earlier) > 0 && chain.HeadsFound == 0 {
		return Chain{}, errors.New(
			"each head is older than the log's oldest entry, and so proves nothing; give a newer one")
	}
	return chain, nil
}
