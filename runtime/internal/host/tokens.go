package host

import (
	"fmt"
	"hardened/internal/kube"
	"hardened/internal/linux"
	"hardened/policy"
	"io/fs"
	"path/filepath"
	"slices"
)

// maxToken is more than the API server takes in a whole pod, and so in the audience that can pad a token.
const maxToken = 8 << 20

// FindTokens marks the request's volumes that hold a service account's token. It comes after [SurveyPaths].
func (s *Survey) FindTokens(request *policy.Request) (err error) {
	exists := func(folder string) bool { return s.lookup(folder).kind != 0 }
	canHoldToken := func(name string) bool { return slices.ContainsFunc(kube.TokenVolumes(name), exists) }
	for source, path := range request.Paths {
		if !slices.ContainsFunc(s.names[source], canHoldToken) {
			continue
		}
		if path.HoldsToken, err = holdsToken(path.Resolved); err != nil {
			return fmt.Errorf("look for a service account's token: %w", err)
		}
		request.Paths[source] = path
	}
	return nil
}

func holdsToken(volume string) (isFound bool, err error) {
	err = filepath.WalkDir(volume, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || isFound || !entry.Type().IsRegular() {
			return err
		}
		content, err := linux.ReadRegular(name, maxToken)
		isFound = kube.IsToken(string(content))
		return err
	})
	return isFound, err
}
