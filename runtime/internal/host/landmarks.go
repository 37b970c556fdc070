package host

import (
	"hardened/policy"
	"path/filepath"
	"strings"
)

// A landmark is a path of the host that policy has a rule about, such as /etc or an engine's socket.

// landmarksByFile lists landmarks by the inode of a file or folder.
type landmarksByFile map[fileID][]string

// locate finds the folders that hold each landmark, or would if it existed, and the landmarks that do exist.
func (s *Survey) locate(landmarks []string) (holders, places landmarksByFile) {
	holders, places = landmarksByFile{}, landmarksByFile{}
	byNearest := map[string][]string{} // most do not exist, and share a few folders
	for _, landmark := range landmarks {
		nearest, exists := s.nearest(landmark)
		byNearest[nearest] = append(byNearest[nearest], landmark)
		if exists {
			id := s.lookup(nearest).id
			places[id] = append(places[id], landmark)
		}
	}
	for nearest, held := range byNearest {
		for _, id := range s.ancestry(nearest) {
			holders[id] = append(holders[id], held...)
		}
	}
	return holders, places
}

// nearest resolves as much of an absolute path as exists, and reports whether that is all of it.
func (s *Survey) nearest(path string) (resolved string, isWhole bool) {
	resolved = "/"
	end := 0
	for name := range strings.SplitSeq(strings.TrimPrefix(path, "/"), "/") {
		end += 1 + len(name)
		next, exists := s.resolve(path[:end])
		if !exists {
			return resolved, false
		}
		resolved = next
	}
	return resolved, true
}

// relate notes which landmarks are below, and which above, any of a path's names.
func (s *Survey) relate(path policy.HostPath, names []string, holders, places landmarksByFile) policy.HostPath {
	for _, name := range names {
		var inside []string
		for _, id := range s.ancestry(name) {
			inside = append(inside, places[id]...)
		}
		path.Holds = append(path.Holds, holders[s.lookup(name).id]...)
		path.Inside = append(path.Inside, inside...)
		path.InsideByName = append(path.InsideByName, inside)
	}
	for _, landmark := range path.Holds {
		if _, exists := s.nearest(landmark); !exists {
			path.Absent = append(path.Absent, landmark)
		}
	}
	return path
}

// credentialsNear finds those that only some nodes have, at, above or below any of a path's names.
func credentialsNear(names []string) (found []string) {
	for _, name := range names {
		for _, pattern := range policy.CredentialPatterns(name) {
			matches, _ := filepath.Glob(pattern)
			found = append(found, matches...)
		}
	}
	return found
}
