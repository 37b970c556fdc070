// Package truststore makes a container that has not yet started trust its gate. The files that
// it reads are the image's, so it runs as a short process of its own, inside the container's root.
package truststore

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/hooks/internal/egress/ca"
	"hardened/internal/linux"
	"hardened/internal/plaintext"
	"hardened/policy"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Command is the argument with which the monitor's program calls [Run].
const Command = "trust"

const (
	mountsFD  = 3
	timeout   = 25 * time.Second
	maxMemory = 512 << 20
)

type job struct {
	policy.Trust
	Certificate []byte
}

// Install adds a certificate, in DER, to the trust stores of the container that has a process.
func Install(pid int, plan policy.Trust, certificate []byte) error {
	mounts, err := os.Open(fmt.Sprintf("/proc/%d/ns/mnt", pid))
	if err != nil {
		return err
	}
	defer mounts.Close()
	input, err := json.Marshal(job{plan, certificate})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/proc/self/exe", Command)
	cmd.Stdin = bytes.NewReader(input)
	cmd.Env = []string{}
	cmd.ExtraFiles = []*os.File{mounts}
	if output, err := cmd.CombinedOutput(); err != nil {
		reason := plaintext.Line(plaintext.Clip(string(output), 200))
		return fmt.Errorf("add the gate's certificate to the container's roots: %w: %s", err, reason)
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
	if err := syscall.Setrlimit(unix.RLIMIT_DATA, &syscall.Rlimit{Cur: maxMemory, Max: maxMemory}); err != nil {
		return err
	}
	return linux.InMounts(os.NewFile(mountsFD, "the container"), func() error {
		if err := linux.ActAsOwner(policy.TrustFolder); err != nil {
			return err
		}
		unix.Umask(0)
		return j.install(nodeRoots)
	})
}

func (j job) install(nodeRoots []byte) error {
	gate, err := x509.ParseCertificate(j.Certificate)
	if err != nil {
		return err
	}
	// The variables take the place of roots that programs bring, so they must not name the gate's alone.
	bundle, roots := firstBundle()
	condaRoots := readCertificates(condaBundle)
	roots = append(roots, condaRoots...)
	if len(roots) == 0 {
		roots = nodeRoots
	}
	gatePEM := ca.PEM(gate.Raw)
	files := map[string][]byte{policy.TrustedAuthority: gatePEM, policy.TrustedBundle: slices.Concat(roots, gatePEM)}
	for name, own := range j.Extended {
		files[name] = append(readCertificates(own), gatePEM...)
	}
	// It does not fit if it names about a thousand hosts.
	if database, err := nssDatabase(gate); err == nil {
		files[policy.TrustFolder+"/cert9.db"] = database
	}
	for _, folder := range j.Folders {
		if err := addTo(folder, gate, roots); err != nil {
			return err
		}
	}
	// Where the image's bundle has the gate and keeps it when it is rebuilt, roots that the workload adds count too.
	isAnchored := slices.ContainsFunc(j.Folders, isAnchorFolder)
	if isAnchored && len(condaRoots) == 0 && bytes.Contains(readCertificates(bundle), gatePEM) {
		delete(files, policy.TrustedBundle)
		return create(files, bundle)
	}
	return create(files, "")
}

func isAnchorFolder(folder string) bool { return slices.Contains(policy.TrustAnchorFolders(), folder) }

// addTo adds the gate in the way that the readers of a folder need.
func addTo(name string, gate *x509.Certificate, roots []byte) error {
	folder, err := openInMemory(name)
	if errors.Is(err, fs.ErrNotExist) { // a later mount covers it
		return nil
	}
	if err != nil {
		return err
	}
	defer folder.Close()
	switch {
	case isAnchorFolder(name):
		return replace(folder, "hardened-gate.crt", ca.PEM(gate.Raw))
	case strings.HasSuffix(name, "/policies/managed"):
		return addChromiumPolicy(folder, gate)
	case path.Base(name) == "nssdb":
		return addNSSModule(folder)
	}
	return extendStores(folder, name, gate, roots)
}

// create fills our own folder. The bundle there is a link, if it has a target.
func create(files map[string][]byte, bundleTarget string) error {
	folder, err := openInMemory(policy.TrustFolder)
	if err != nil {
		return err
	}
	defer folder.Close()
	if bundleTarget != "" {
		err = folder.Symlink(bundleTarget, path.Base(policy.TrustedBundle))
	}
	for name, content := range files {
		err = errors.Join(err, replace(folder, path.Base(name), content))
	}
	return err
}

// replace follows no link that has the name, such as one that a tool made before the container's last restart.
func replace(folder *os.Root, name string, content []byte) error {
	if err := folder.RemoveAll(name); err != nil {
		return err
	}
	return folder.WriteFile(name, content, 0o644)
}

// openInMemory makes sure that what is written goes to no image and no volume. It opens a writable copy of the mount,
// which is read-only already in a sandbox, or below a folder of allowed programs.
func openInMemory(folder string) (*os.Root, error) {
	how := &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	handle, err := unix.Openat2(unix.AT_FDCWD, folder, how)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: folder, Err: err}
	}
	defer unix.Close(handle)
	mount, err := unix.OpenTree(handle, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: folder, Err: err}
	}
	defer unix.Close(mount)
	var filesystem unix.Statfs_t
	if err := unix.Fstatfs(mount, &filesystem); err != nil || filesystem.Type != unix.TMPFS_MAGIC {
		return nil, fmt.Errorf("%s is not the copy in memory that it should be", folder)
	}
	writable := &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}
	if err := unix.MountSetattr(mount, "", unix.AT_EMPTY_PATH, writable); err != nil {
		return nil, &os.PathError{Op: "write to", Path: folder, Err: err}
	}
	if err := unix.Fchdir(mount); err != nil {
		return nil, err
	}
	return os.OpenRoot(".")
}
