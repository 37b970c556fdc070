package hooks

import (
	"hardened/hooks/internal/audit"
	"hardened/internal/layout"
)

// Chain describes an intact audit log.
type Chain struct {
	Entries int `json:"entries"`
	// Head is the hash of the newest entry. Only a copy of it kept
	// elsewhere can show that the log was cut short, or rewritten whole.
	Head string `json:"head"`
}

// VerifyAudit checks the audit log's hash chain. The error names the first line that breaks it.
func VerifyAudit() (Chain, error) {
	head, entries, err := audit.Verify(layout.RecordsDir)
	return Chain{Entries: entries, Head: head.Hash}, err
}
