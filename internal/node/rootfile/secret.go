package rootfile

import (
	"errors"
	"fmt"
	"hardened/internal/plaintext"
	"io"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const maxSecretSize = 4 << 10

// IsSecret reports whether a text is one line of printable ASCII, apart from any space around it.
func IsSecret(text string) bool {
	text = strings.TrimSpace(text)
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

// ReadSecret reads a file anew for each use, so that replacing it rotates the secret. No error repeats its content.
func ReadSecret(path string) (string, error) {
	secret, err := readRootOnly(path)
	if err == nil && !IsSecret(secret) {
		err = errors.New("must be one line of ASCII")
	}
	if err != nil {
		return "", fmt.Errorf("the secret %s %w", path, err)
	}
	return secret, nil
}

// ReadTrustedSecret is [ReadSecret] for a file that only root can have put in its place.
func ReadTrustedSecret(path string) (string, error) {
	secret, err := ReadSecret(path)
	if err == nil {
		err = requireTrusted(path)
	}
	if err != nil {
		return "", err
	}
	return secret, nil
}

func readRootOnly(path string) (string, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		// Not the system's words: Docker would take them to be about the container's own program.
		return "", errors.New("is missing")
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil || !info.Mode().IsRegular():
		return "", errors.New("is not a regular file")
	case info.Sys().(*syscall.Stat_t).Uid != 0 || info.Mode().Perm()&0o077 != 0:
		return "", fmt.Errorf("is open to others than root; run: chown root %[1]s && chmod 600 %[1]s", path)
	case info.Size() > maxSecretSize:
		return "", fmt.Errorf("is larger than %d bytes", maxSecretSize)
	}
	content, err := io.ReadAll(io.LimitReader(file, maxSecretSize))
	if err != nil {
		return "", fmt.Errorf("cannot be read: %w", err)
	}
	return strings.TrimSpace(string(plaintext.Decode(content))), nil
}
