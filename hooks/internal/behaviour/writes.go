package behaviour

import (
	"crypto/sha256"
	"encoding/binary"
	"hardened/internal/paths"
	"path"
	"slices"
)

const (
	maxPlaces = 256 // for all of a container's programs together
	maxMade   = 1 << 14
	maxPath   = 255
)

// Write is a change to a file.
type Write struct {
	File string
	// Fills means that the file, or all that is in the folder, will be the container's own work.
	Fills, IsFolder bool
}

// writes folds the files that a container changes into places, which are the same from run to run.
// A file's place is the nearest folder above it that the container did not make itself.
type writes struct {
	mounts  []string
	places  map[int][]string // by slot
	count   int
	hasGaps bool
	// made has a hash of each path that the container has filled, but for those below another.
	made map[uint64]bool
	// folders are entries of the root that are known to be folders. Each is a place of its own.
	folders map[string]bool
}

func newWrites(mounts []string) writes {
	return writes{mounts: mounts, places: map[int][]string{}, made: map[uint64]bool{}, folders: map[string]bool{}}
}

func hashOf(file string) uint64 {
	sum := sha256.Sum256([]byte(file))
	return binary.BigEndian.Uint64(sum[:])
}

func (w *writes) add(slot int, write Write) {
	file := write.File
	if paths.IsAtOrBelow(file, "/proc") || paths.IsAtOrBelow(file, "/sys") || paths.IsAtOrBelow(file, "/dev/pts") {
		return
	}
	top, isMade := w.topmostMade(file)
	if write.Fills && !isMade && len(w.made) < maxMade {
		w.made[hashOf(file)] = true
	}
	if write.IsFolder && path.Dir(file) == "/" && len(w.folders) < maxPlaces {
		w.folders[file] = true
	}
	switch place := w.placeOf(top); {
	case slices.Contains(w.places[slot], place):
	case w.count == maxPlaces || len(place) > maxPath:
		w.hasGaps = true
	default:
		w.places[slot] = append(w.places[slot], place)
		w.count++
	}
}

// topmostMade returns the file itself if the container made none of its path.
func (w *writes) topmostMade(file string) (top string, isMade bool) {
	top = file
	for step := file; len(step) > 1; step = path.Dir(step) {
		if w.made[hashOf(step)] {
			top, isMade = step, true
		}
	}
	return top, isMade
}

func (w *writes) placeOf(top string) string {
	if slices.Contains(w.mounts, top) || IsCache(top) || w.folders[top] {
		return top
	}
	return path.Dir(top)
}

// fold gives one path to all that the container made in a place, since such names often have a random part.
func (w *writes) fold(file string) string {
	if top, isMade := w.topmostMade(file); isMade {
		return path.Join(w.placeOf(top), "**")
	}
	return file
}

func (w *writes) mountsWritten() (written []string) {
	for _, places := range w.places {
		for _, place := range places {
			if mount := Holder(w.mounts, place); mount != "" {
				written = append(written, mount)
			}
		}
	}
	return written
}

// Holder returns the deepest of the mounts that a file is in, or "" if it is in the image.
func Holder(mounts []string, file string) (holder string) {
	for _, mount := range mounts {
		if paths.IsAtOrBelow(file, mount) && len(mount) > len(holder) {
			holder = mount
		}
	}
	return holder
}

// MadeIn returns the folder of a program that the container made itself.
func MadeIn(program string) (folder string, isMade bool) {
	return path.Dir(program), path.Base(program) == "**"
}

// IsCache reports whether a folder is one that Python writes if it can, and does without if not.
func IsCache(folder string) bool { return path.Base(folder) == "__pycache__" }
