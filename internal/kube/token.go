package kube

import (
	"encoding/base64"
	"encoding/json"
	"strings"
)

// The kubelet's folders for the volumes in which a service account's token can come.
const (
	ProjectedVolumes = "/volumes/kubernetes.io~projected/"
	SecretVolumes    = "/volumes/kubernetes.io~secret/"
)

// subPaths has a bind mount for each volumeMount with a subPath, as VOLUME/CONTAINER/INDEX.
const subPaths = "/volume-subpaths/"

// TokenVolumes returns the folders of which one exists if a path is, or is a part of, a volume that can hold a token.
func TokenVolumes(path string) []string {
	if strings.Contains(path, ProjectedVolumes) || strings.Contains(path, SecretVolumes) {
		return []string{path}
	}
	pod, rest, ok := strings.Cut(path, subPaths)
	if !ok {
		return nil
	}
	volume, _, _ := strings.Cut(rest, "/")
	return []string{pod + ProjectedVolumes + volume, pod + SecretVolumes + volume}
}

// IsToken reports whether a text is a JSON Web Token for a service account.
func IsToken(text string) bool {
	parts := strings.SplitN(text, ".", 3)
	if len(parts) < 3 {
		return false
	}
	var claims struct{ Sub string }
	payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
	return err == nil && json.Unmarshal(payload, &claims) == nil &&
		strings.HasPrefix(claims.Sub, "system:serviceaccount:")
}
