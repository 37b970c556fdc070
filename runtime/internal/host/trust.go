package host

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
)

// maxTrustStores bounds what an image's folders can make us mount.
const maxTrustStores = 8

// TrustStores returns the folders of a root filesystem that match the patterns, by their paths there with no link in them.
func TrustStores(root string, patterns []string) []string {
	var folders []string
	for _, pattern := range patterns {
		// The glob may follow a link out of the root. It only proposes names, which are then resolved inside.
		matches := []string{pattern}
		if strings.Contains(pattern, "*") {
			matches, _ = fs.Glob(os.DirFS(root), strings.TrimPrefix(pattern, "/"))
		}
		for _, match := range matches {
			onHost, err := securejoin.SecureJoin(root, match)
			info, statErr := os.Stat(onHost)
			folder := path.Join("/", strings.TrimPrefix(onHost, path.Clean(root)))
			if err == nil && statErr == nil && info.IsDir() && mayBeAStore(folder) && !slices.Contains(folders, folder) && len(folders) < maxTrustStores {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}

// mayBeAStore keeps an image's link from having a whole tree copied, or the kernel's files before they are masked.
func mayBeAStore(folder string) bool {
	names := strings.Split(folder, "/")[1:]
	return len(names) >= 3 && !slices.Contains([]string{"proc", "sys", "dev"}, names[0])
}
