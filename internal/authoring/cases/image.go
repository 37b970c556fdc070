package cases

import (
	"hardened/internal/paths"
	"hardened/policy"
	"path"
	"slices"
	"strings"
)

// image is a fake one that has the file of a case. It lists its only links, which are folders that lead into /usr.
type image []string

var (
	splitUsr  = image{}
	mergedUsr = image{"/bin", "/sbin", "/lib", "/lib64"}
)

func (links image) resolve(name string) string {
	name = path.Join("/", name)
	if slices.ContainsFunc(links, func(link string) bool { return paths.IsAtOrBelow(name, link) }) {
		return "/usr" + name
	}
	return name
}

// allowlists are a task's lists of programs, as far as they concern one resolved file.
func (links image) allowlists(task policy.Task, file string) policy.Allowlists {
	lists := policy.Allowlists{}
	for _, tool := range append([]policy.Tool{{Programs: task.Programs}}, task.Tools...) {
		if tool.Programs == nil {
			continue
		}
		lists[tool.Name] = make([][]policy.Program, len(tool.Programs))
		for i, entry := range tool.Programs {
			lists[tool.Name][i] = links.programs(entry, file)
		}
	}
	return lists
}

// programs returns what an entry matches among a file and the folders above it.
func (links image) programs(entry, file string) (found []policy.Program) {
	glob, isFolder := strings.CutSuffix(links.resolve(entry), "/**")
	for name := file; name != "/"; name = path.Dir(name) {
		if matches, _ := path.Match(glob, name); matches && isFolder == (name != file) {
			found = append(found, policy.Program{Name: name, Target: name, IsFolder: isFolder})
		}
	}
	return found
}
