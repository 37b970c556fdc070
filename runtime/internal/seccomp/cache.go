package seccomp

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hardened/internal/atomicfile"
	"os"
	"path/filepath"

	"github.com/opencontainers/runtime-spec/specs-go"
	libseccomp "github.com/seccomp/libseccomp-golang"
	"github.com/sirupsen/logrus"
)

const (
	// cacheVersion changes whenever compile makes a different program of the same rules.
	cacheVersion = 1
	// maxCached bounds the folder, since requests have a say in the filter.
	maxCached = 256
)

// Cache is a folder of programs, each named by a hash of all that it was compiled from.
type Cache string

// Program returns the compiled filter. An entry that is missing or damaged is compiled anew.
func (c Cache) Program(spec *specs.LinuxSeccomp) (Program, error) {
	key, err := cacheKey(spec)
	if err != nil {
		return nil, err
	}
	if entry, err := os.ReadFile(filepath.Join(string(c), key)); err == nil && len(entry) > sha256.Size {
		if program := entry[sha256.Size:]; bytes.Equal(entry[:sha256.Size], checksum(key, program)) {
			return program, nil
		}
	}
	program, err := compile(spec)
	if err != nil {
		return nil, fmt.Errorf("compile the system call filter: %w", err)
	}
	if err := c.store(key, append(checksum(key, program), program...)); err != nil {
		logrus.Warnf("containers will start slowly, as their filter cannot be cached: %v", err)
	}
	return program, nil
}

func (c Cache) store(key string, entry []byte) error {
	if err := os.MkdirAll(string(c), 0o700); err != nil {
		return err
	}
	if entries, _ := os.ReadDir(string(c)); len(entries) >= maxCached {
		_ = os.Remove(filepath.Join(string(c), entries[0].Name())) // names are hashes, so this is a random choice
	}
	return atomicfile.Write(filepath.Join(string(c), key), entry, 0o600)
}

func cacheKey(spec *specs.LinuxSeccomp) (string, error) {
	major, minor, patch := libseccomp.GetLibraryVersion()
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode([]any{cacheVersion, native, major, minor, patch, spec}); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

func checksum(key string, program Program) []byte {
	sum := sha256.Sum256(append([]byte(key), program...))
	return sum[:]
}
