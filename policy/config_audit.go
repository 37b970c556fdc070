package policy

import (
	"fmt"
	"hardened/policy/internal/quantity"
	"hardened/policy/internal/tomltree"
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
	return draft.audit, nil
}

func (d *draft) readAudit(table *tomltree.Key) error {
	return table.Read(tomltree.Readers{
		"files":     into(&d.audit.Files, readAuditFiles),
		"file_size": into(&d.audit.FileSize, text(parseAuditFileSize)),
	})
}

func readAuditFiles(key *tomltree.Key) (int, error) {
	number, isWhole := key.Value.(int64)
	if !isWhole || number < minAuditFiles || number > maxAuditFiles {
		return 0, key.Errorf("must be a whole number from %d to %d, without quotes", minAuditFiles, maxAuditFiles)
	}
	return int(number), nil
}

func parseAuditFileSize(text string) (int64, error) {
	size, err := quantity.Bytes.Parse(text, 0)
	if err == nil && (size < minAuditFileSize || size > maxAuditFileSize) {
		least, most := quantity.Bytes.Format(minAuditFileSize), quantity.Bytes.Format(maxAuditFileSize)
		return 0, fmt.Errorf("must be from %s to %s; to keep more, raise audit.files", least, most)
	}
	return size, err
}
