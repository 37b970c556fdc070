package learn

import (
	"cmp"
	"hardened/hooks/internal/behaviour"
	"hardened/hooks/record"
	"hardened/internal/paths"
	"hardened/policy"
	"path"
	"slices"
	"strings"
)

// foldAt is how many entries of one folder are replaced by the folder.
const foldAt = 4

var temporaryFolders = []string{"/tmp", "/var/tmp", "/dev/shm"}

// places are where the runs wrote.
type places struct {
	writable      []string
	includeCaches bool
	// includeRoot cannot be said in a profile.
	includeRoot bool
}

func placesOf(did record.Behaviour, under *policy.Profile) (p places) {
	mode := under.Filesystem.Mode
	hasScratch := mode == policy.FilesystemTempOnly || mode == policy.FilesystemBlocked
	for _, program := range did.Programs {
		// A folder of programs turns read-only unless it is listed.
		if folder, isMade := behaviour.MadeIn(program.Path); isMade && folder != "/" {
			p.writable = append(p.writable, cmp.Or(behaviour.Holder(did.Mounts, folder), folder))
		}
		for _, place := range program.Writes {
			// Only the whole of a mount can be writable, and a pattern cannot be.
			place = cmp.Or(behaviour.Holder(did.Mounts, place), place)
			for strings.Contains(place, "*") {
				place = path.Dir(place)
			}
			isVolume := slices.Contains(did.Mounts, place) && place != "/dev/shm"
			switch {
			case place == "/":
				p.includeRoot = true
			case behaviour.IsCache(place):
				p.includeCaches = true
			case !hasScratch || isVolume || behaviour.Holder(temporaryFolders, place) == "":
				p.writable = append(p.writable, place)
			}
		}
	}
	const leastDepth = 3 // so that /var/lib and /usr/share are never the outcome
	p.writable = behaviour.Outermost(fold(behaviour.Outermost(p.writable), func(folder string) (string, bool) {
		return folder, strings.Count(folder, "/") >= leastDepth
	}))
	return p
}

func (p places) write(page *page, under *policy.Profile) {
	if p.includeRoot {
		page.comment("It changed a file directly in /, so everything must stay writable. " +
			"Have it use a folder, and learn again.")
		page.list("writable", p.writable)
		return
	}
	if !under.Filesystem.IsRestricted() {
		page.line("mode = %q", policy.FilesystemReadOnly)
	}
	page.list("writable", p.writable)
	if p.includeCaches {
		page.comment("Python's caches are left read-only. It does without them.")
	}
}

// fold replaces many paths of one folder with an entry for it, if there may be one.
func fold(files []string, entryFor func(folder string) (string, bool)) (folded []string) {
	counts := map[string]int{}
	for _, each := range files {
		counts[path.Dir(each)]++
	}
	for _, each := range files {
		if entry, ok := entryFor(path.Dir(each)); ok && counts[path.Dir(each)] >= foldAt {
			each = entry
		}
		folded = append(folded, each)
	}
	return behaviour.Union(folded)
}

var globEscapes = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

func writePrograms(page *page, did record.Behaviour, writable []string) {
	var files, folders []string
	for _, program := range did.Programs {
		for _, file := range append([]string{program.Path}, program.Interpreters...) {
			if why := whyUnlistable(file); why != "" {
				page.comment("There is no list of programs, since %s.", why)
				return
			}
			if folder, isMade := behaviour.MadeIn(file); isMade {
				folders = append(folders, folder)
			} else {
				files = append(files, globEscapes.Replace(file))
			}
		}
		if slices.Contains(program.Syscalls, "memfd_create") {
			page.comment("%s called memfd_create, which a list of programs limits. If it fails now, remove the list.",
				program.Path)
		}
	}
	// A folder of one package's helpers says as much as its files do. One of everyone's commands does not.
	files = fold(behaviour.Union(files), func(folder string) (string, bool) {
		isWritten := slices.ContainsFunc(writable, func(place string) bool {
			return paths.IsAtOrBelow(place, folder) || paths.IsAtOrBelow(folder, place)
		})
		return folder + "/**", strings.Count(folder, "/") > 2 && !strings.HasSuffix(folder, "bin") && !isWritten
	})
	for _, folder := range behaviour.Outermost(folders) {
		page.comment("It ran programs that it had made in %s, so whatever is written there may run.", folder)
		files = append(files, globEscapes.Replace(folder)+"/**")
	}
	page.list("programs", files)
}

func whyUnlistable(file string) string {
	switch name := path.Base(file); {
	case file == "/**":
		return "it ran one that it had made directly in /"
	case strings.HasPrefix(file, "/memfd:"), paths.IsAtOrBelow(file, "/dev/fd"), paths.IsAtOrBelow(file, "/proc"):
		return "it ran one from memory or from a descriptor"
	case strings.HasPrefix(name, "ld-linux"), strings.HasPrefix(name, "ld-musl"), strings.HasPrefix(name, "ld-2."):
		return "it ran the dynamic loader as one, as ldd does"
	}
	return ""
}
