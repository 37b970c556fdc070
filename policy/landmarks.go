package policy

import (
	"cmp"
	"hardened/internal/paths"
	"path"
	"slices"
	"strings"
)

// Landmarks lists the places on the host that matter to the decision on a mount.
// The caller says how each of [Request.Paths] relates to them.
func (r *Request) Landmarks() []string {
	return slices.Concat([]string{"/"}, engineSockets, furtherSockets, r.EngineSockets, r.OwnFiles,
		sharedStores(), hostChannels, credentials, r.Credentials, engineState(), controlFolders, systemFolders)
}

// EngineSocketNames are the file names by which a container engine's socket is known in any folder.
func EngineSocketNames() []string {
	var names []string
	for _, socket := range engineSockets {
		if name := path.Base(socket); strings.HasSuffix(name, ".sock") {
			names = appendNew(names, name)
		}
	}
	return names
}

// CredentialPatterns returns the globs for [Request.Credentials] that could be at, above or below a path.
func CredentialPatterns(resolved string) (patterns []string) {
	names := strings.Split(resolved, "/")
	matches := func(part, name string) bool { return part == "*" || part == name }
	for _, pattern := range credentialPatterns {
		parts := strings.Split(pattern, "/")
		shared := min(len(parts), len(names))
		if slices.EqualFunc(parts[:shared], names[:shared], matches) {
			copy(parts, names)
			patterns = append(patterns, strings.Join(parts, "/"))
		}
	}
	return patterns
}

// credentialsAbove returns those that the path's own name shows it to be a part of.
func (h HostPath) credentialsAbove() []string {
	isBelow := func(place string) bool { return !paths.IsAtOrBelow(h.Resolved, place) }
	return slices.DeleteFunc(CredentialPatterns(h.Resolved), isBelow)
}

// touchingOutsideStores is touching for folders in which a shared store may lie, or be mounted again as on GKE. It
// judges each name alone, since the kubelet gives any file a name in a pod's store when it is mounted by subPath.
func (h HostPath) touchingOutsideStores(folders []string) (string, bool) {
	names := []HostPath{{Resolved: h.Resolved, Inside: h.Inside}}
	for _, inside := range h.InsideByName {
		names = append(names, HostPath{Inside: inside})
	}
	for _, name := range names {
		if folder, ok := name.inside(folders); ok {
			if _, isInStore := name.inside(sharedStores()); !isInStore {
				return folder, true
			}
		}
	}
	return h.holding(folders)
}

// holding returns the first of the landmarks that is at or below the path.
func (h HostPath) holding(landmarks []string) (string, bool) {
	return first(landmarks, func(l string) bool {
		isHeld := paths.IsAtOrBelow(l, h.Resolved) || slices.Contains(h.Holds, l)
		return isHeld && (!h.ignoresAbsent || !slices.Contains(h.Absent, l))
	})
}

// reason words the refusal of a path for which why gives one. It names a landmark that exists, if there is any.
func (h HostPath) reason(why func(HostPath) string) string {
	present := h
	present.ignoresAbsent = true
	return cmp.Or(why(present), why(h)+" (that path does not exist now, but is where such a thing would be)")
}

// touching is like holding, but also finds a landmark that the path is a part of.
func (h HostPath) touching(landmarks []string) (string, bool) {
	if landmark, ok := h.holding(landmarks); ok {
		return landmark, true
	}
	return h.inside(landmarks)
}

// inside returns the first of the landmarks that is at or above the path.
func (h HostPath) inside(landmarks []string) (string, bool) {
	return first(landmarks, func(l string) bool {
		return paths.IsAtOrBelow(h.Resolved, l) || slices.Contains(h.Inside, l)
	})
}
