package behaviour

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/internal/plaintext"
	"hardened/policy"
)

// MaxBaselineSize is in bytes.
const MaxBaselineSize = policy.MaxConfigSize

// maxPrograms bounds the work of reading a baseline.
const maxPrograms = 1024

// ParseBaseline reads a baseline's file, which may have been edited.
func ParseBaseline(content []byte) (record.Behaviour, error) {
	if len(content) > MaxBaselineSize {
		return record.Behaviour{}, fmt.Errorf("it is larger than %d bytes", MaxBaselineSize)
	}
	var (
		text     = plaintext.Decode(content)
		header   struct{ Version int }
		baseline record.Baseline
	)
	if err := json.Unmarshal(text, &header); err != nil {
		return record.Behaviour{}, fmt.Errorf("it is not the JSON that hardened learn --baseline writes: %w", err)
	}
	if header.Version != record.BaselineVersion {
		return record.Behaviour{}, fmt.Errorf("its version is %d, and this release reads version %d",
			header.Version, record.BaselineVersion)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&baseline); {
	case err != nil:
		return record.Behaviour{}, err
	case len(baseline.Programs) == 0:
		return record.Behaviour{}, errors.New("it has no programs")
	case len(baseline.Programs) > maxPrograms:
		return record.Behaviour{}, fmt.Errorf("it has more than %d programs", maxPrograms)
	}
	return Merge(baseline.Behaviour), nil
}

// FormatBaseline returns a file that [ParseBaseline] reads.
func FormatBaseline(known record.Behaviour) ([]byte, error) {
	content, err := json.MarshalIndent(record.Baseline{Version: record.BaselineVersion, Behaviour: known}, "", " ")
	if err != nil {
		return nil, err
	}
	content = append(content, '\n')
	_, err = ParseBaseline(content)
	return content, err
}
