package rootfs

import (
	"archive/tar"
	"context"
	"errors"
	"hardened/policy"
	"hardened/sandbox/internal/errkind"
	"hash/maphash"
	"io"
	"os"
	"path"

	"github.com/docker/go-units"
	"golang.org/x/sys/unix"
)

// KeptFree is how much of a disk no image or copy may take.
const KeptFree = 256 << 20

// RequireRoom fails with [errkind.NoSpace] unless a folder's disk can spare that many bytes.
func RequireRoom(dir string, size int64) error {
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil {
		return &os.PathError{Op: "statfs", Path: dir, Err: err}
	}
	if int64(disk.Bavail)*disk.Bsize-size < KeptFree {
		return errkind.NoSpace.Errorf("the disk is nearly full, and %d MiB of it are kept free", KeptFree>>20)
	}
	return nil
}

// Bounds are the most that an image may unpack to. A file counts in each layer that has it.
type Bounds struct {
	Size  int64
	Files int
}

// BoundsOf returns those of the config.
func BoundsOf(settings policy.Sandbox) Bounds { return Bounds{settings.ImageSize, settings.ImageFiles} }

// CheckPacked refuses an archive or a download that is larger than one of an image within the bounds.
func (b Bounds) CheckPacked(size int64) error {
	const forEachFile, forManifests = 2 << 10, 1 << 20
	if size-int64(b.Files)*forEachFile-forManifests > b.Size {
		return b.tooLarge()
	}
	return nil
}

func (b Bounds) tooLarge() error {
	most := units.BytesSize(float64(b.Size))
	return errkind.TooLarge.Errorf("it is larger than sandbox.image_size, which is %s", most)
}

// Watch returns a reader of what will be stored in dir. It fails past the bounds, at a full disk or with the context.
func (b Bounds) Watch(ctx context.Context, dir string, packed io.Reader) io.Reader {
	var size int64
	return readerFunc(func(buffer []byte) (int, error) {
		length, err := packed.Read(buffer)
		size += int64(length)
		if err := errors.Join(context.Cause(ctx), b.CheckPacked(size), RequireRoom(dir, int64(length))); err != nil {
			return 0, err
		}
		return length, err
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(buffer []byte) (int, error) { return f(buffer) }

// tally is what an image has unpacked to so far.
type tally struct {
	bounds Bounds
	dir    string
	size   int64
	files  int
	// folders are known by a hash, since a name may be long.
	folders map[uint64]bool
	seed    maphash.Seed
}

// admit counts an entry before it is made, with the folders that it implies. It leaves out devices and FIFOs.
func (t *tally) admit(entry *tar.Header) (bool, error) {
	folder := path.Join("/", entry.Name)
	if len(folder) >= unix.PathMax {
		return false, errors.New("it has a name that is too long")
	}
	if entry.Typeflag != tar.TypeDir || t.folders[maphash.String(t.seed, folder)] {
		t.files++
		folder = path.Dir(folder)
	}
	for ; folder != "/" && !t.folders[maphash.String(t.seed, folder)]; folder = path.Dir(folder) {
		t.folders[maphash.String(t.seed, folder)] = true
		t.files++
	}
	size := max(entry.Size, 0)
	switch {
	case t.files > t.bounds.Files:
		return false, errkind.TooLarge.Errorf("it has more files than sandbox.image_files, which is %d", t.bounds.Files)
	case size > t.bounds.Size-t.size:
		return false, t.bounds.tooLarge()
	}
	t.size += size
	isSpecial := entry.Typeflag == tar.TypeChar || entry.Typeflag == tar.TypeBlock || entry.Typeflag == tar.TypeFifo
	return !isSpecial, RequireRoom(t.dir, size)
}
