// Package serviceaddress tells the monitor where the sandbox service listens now. A lasting sandbox outlives the
// service that made it, and the next may listen elsewhere.
package serviceaddress

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
)

const version = 1

type stored struct {
	Version   int              `json:"version"`
	Addresses []netip.AddrPort `json:"addresses"`
}

// Write is for the service, before it takes a connection.
func Write(file string, addresses []netip.AddrPort) error {
	content, err := json.Marshal(stored{version, addresses})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o711); err != nil {
		return err
	}
	if err := os.WriteFile(file+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

// Read returns none if no service has written any.
func Read(file string) ([]netip.AddrPort, error) {
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var s stored
	if json.Unmarshal(content, &s) != nil || s.Version != version {
		return nil, fmt.Errorf("%s is damaged, or of another release; restart the sandbox service", file)
	}
	return s.Addresses, nil
}
