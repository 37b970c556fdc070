// Package trust makes a container that has not yet started trust its gate. The files that
// it reads are the image's, so it runs as a short process of its own, inside the container's root.
package trust

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/hooks/internal/authority"
	"hardened/internal/plaintext"
	"hardened/policy"
	"os"
	"os/exec"
	"path"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Command is the argument with which the monitor's program calls [Run].
const Command = "trust"

const (
	rootFD    = 3
	patience  = 25 * time.Second
	maxMemory = 512 << 20
)

type job struct {
	policy.Trust
	Certificate []byte
}

// Install adds a certificate, in DER, to the trust stores below a container's root.
func Install(root *os.File, plan policy.Trust, certificate []byte) error {
	input, err := json.Marshal(job{plan, certificate})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/proc/self/exe", Command)
	cmd.Stdin, cmd.Env, cmd.ExtraFiles = bytes.NewReader(input), []string{}, []*os.File{root}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("add the gate's certificate to the container's roots: %w: %s", err, plaintext.Line(plaintext.Clip(string(output), 200)))
	}
	return nil
}

// Run is the other end of Install.
func Run() error {
	var j job
	if err := json.NewDecoder(os.Stdin).Decode(&j); err != nil {
		return errors.New("trust is for the monitor's own use")
	}
	_, nodeRoots := firstBundle()
	if err := errors.Join(syscall.Setrlimit(unix.RLIMIT_DATA, &syscall.Rlimit{Cur: maxMemory, Max: maxMemory}), syscall.Fchdir(rootFD)); err != nil {
		return err
	}
	if err := syscall.Chroot("."); err != nil {
		return err
	}
	// The variables take the place of roots that programs bring, so they must not name the gate's alone.
	bundle, roots := firstBundle()
	gate := authority.PEM(j.Certificate)
	if len(roots) == 0 {
		roots = nodeRoots
	}
	files := map[string][]byte{policy.TrustedAuthority: gate, policy.TrustedBundle: append(roots, gate...)}
	for name, own := range j.Extended {
		files[name] = append(readCertificates(own), gate...)
	}
	isAnchored := false
	for _, folder := range j.Folders {
		if err := extendStores(folder, j.Certificate); err != nil {
			return err
		}
		if slices.Contains(policy.TrustAnchorFolders(), folder) {
			files[folder+"/hardened-gate.crt"], isAnchored = gate, true
		}
	}
	if err := becomeOwner(); err != nil {
		return err
	}
	// Where the image's bundle has the gate and keeps it when it is rebuilt, roots that the workload adds count too.
	if isAnchored && bytes.Contains(readCertificates(bundle), gate) {
		delete(files, policy.TrustedBundle)
		if err := os.Symlink(bundle, policy.TrustedBundle); err != nil {
			return err
		}
	}
	return create(files)
}

// becomeOwner takes the identity of the container's root, since a user namespace's tmpfs takes no file from anyone else.
func becomeOwner() error {
	var owner unix.Stat_t
	if err := unix.Stat(policy.TrustFolder, &owner); err != nil {
		return err
	}
	return errors.Join(syscall.Setgid(int(owner.Gid)), syscall.Setuid(int(owner.Uid)))
}

func create(files map[string][]byte) error {
	unix.Umask(0)
	for name, content := range files {
		folder, err := openInMemory(path.Dir(name))
		if err != nil {
			return err
		}
		if err := errors.Join(folder.WriteFile(path.Base(name), content, 0o644), folder.Close()); err != nil {
			return err
		}
	}
	return nil
}

// openInMemory makes sure that what is written goes to no image and no volume.
func openInMemory(folder string) (*os.Root, error) {
	var filesystem unix.Statfs_t
	if err := unix.Statfs(folder, &filesystem); err != nil || filesystem.Type != unix.TMPFS_MAGIC {
		return nil, fmt.Errorf("%s is not the copy in memory that it should be", folder)
	}
	return os.OpenRoot(folder)
}
