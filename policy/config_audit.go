package policy

import (
	"errors"
	"fmt"
	"hardened/policy/internal/quantity"
	"hardened/policy/internal/tomltree"
	"slices"
)

// What the audit log keeps unless the config says otherwise.
const (
	DefaultAuditFiles    = 16
	DefaultAuditFileSize = 16 << 20
)

const (
	// Only a whole file is retired, so there must be one besides the current.
	minAuditFiles = 2
	// Verifying the log opens all its files at once.
	maxAuditFiles    = 4000
	minAuditFileSize = 64 << 10
	// The current file has no index, so its size bounds the cost of a search.
	maxAuditFileSize = 64 << 20
)

// Audit is the config's [audit] table.
type Audit struct {
	// Files is how many are kept, the current one included.
	Files int
	// FileSize is the size, in bytes, at which the next file is begun.
	FileSize int64
}

// ParseAudit reads the [audit] table of a config file and its drop-ins. It does not judge the other tables.
func ParseAudit(files []File) (Audit, error) {
	draft, err := readOneTable(files, "audit")
	if err != nil {
		return Audit{}, err
	}
	if len(draft.auditMistakes) > 0 {
		return Audit{}, errors.New(draft.auditMistakes[0])
	}
	return draft.audit, nil
}

// readAudit only notes a mistake, since the table confines nobody, unless it has a line that may have been meant to.
func (d *draft) readAudit(table *tomltree.Key) error {
	readers := d.auditReaders()
	err := table.Read(readers)
	if err == nil || hasStrayKey(table, readers) {
		return err
	}
	cause := d.explained(err).Error()
	d.mistakes = appendNew(d.mistakes, cause)
	d.auditMistakes = appendNew(d.auditMistakes, cause)
	return nil
}

func (d *draft) auditReaders() tomltree.Readers {
	return tomltree.Readers{
		"files":     into(&d.audit.Files, between(minAuditFiles, maxAuditFiles)),
		"file_size": into(&d.audit.FileSize, readAuditFileSize),
	}
}

// hasStrayKey reports whether a table has a key that is neither one of its own nor a slip for one.
func hasStrayKey(table *tomltree.Key, own tomltree.Readers) bool {
	found := false
	walk(table.Value, nil, func(path []string, _ any) {
		name := path[len(path)-1]
		isMeant := func(key string) bool { return name == key || tomltree.IsSlip(name, key) }
		found = found || !slices.ContainsFunc(own.Names(), isMeant)
	})
	return found
}

func readAuditFileSize(key *tomltree.Key) (int64, error) {
	format := quantity.Bytes.Format
	bounds := fmt.Sprintf("must be from %s to %s", format(minAuditFileSize), format(maxAuditFileSize))
	size, err := quantity.Bytes.Parse(quantityText(key), 0)
	switch {
	case err != nil:
		return 0, key.Errorf("%v", err)
	case size < minAuditFileSize:
		return 0, key.Errorf("%s is too little; it %s", format(size), bounds)
	case size > maxAuditFileSize:
		return 0, key.Errorf("%s; to keep more, raise audit.files", bounds)
	}
	return size, nil
}
