package behaviour

import (
	"cmp"
	"hardened/hooks/record"
	"hardened/internal/paths"
	"path"
	"slices"
)

// Merge returns all that any of the runs did.
func Merge(runs ...record.Behaviour) record.Behaviour {
	all := record.Behaviour{Programs: []record.Program{}}
	for _, run := range runs {
		all.DeniedHosts = Union(all.DeniedHosts, run.DeniedHosts)
		all.Mounts = Union(all.Mounts, run.Mounts)
		all.MostTasks = max(all.MostTasks, run.MostTasks)
		all.WasStopped = all.WasStopped || run.WasStopped
		all.HasGaps = all.HasGaps || run.HasGaps
		for _, program := range run.Programs {
			at, isKnown := find(all.Programs, program.Executable)
			if !isKnown {
				all.Programs = slices.Insert(all.Programs, at, record.Program{Executable: program.Executable})
			}
			mergeProgram(&all.Programs[at], program)
		}
	}
	return all
}

func mergeProgram(into *record.Program, more record.Program) {
	into.Interpreters = Union(into.Interpreters, more.Interpreters)
	into.Hosts = Union(into.Hosts, more.Hosts)
	into.Syscalls = append([]string{}, Union(into.Syscalls, more.Syscalls)...)
	into.Writes = Outermost(slices.Concat(into.Writes, more.Writes))
	into.Children = slices.Concat(into.Children, more.Children)
	slices.SortStableFunc(into.Children, compare)
	into.Children = slices.CompactFunc(into.Children, isSame)
	into.LongestMS = max(into.LongestMS, more.LongestMS)
	into.IsCommand = into.IsCommand || more.IsCommand
	into.WasStopped = into.WasStopped || more.WasStopped
}

func find(programs []record.Program, wanted record.Executable) (at int, isThere bool) {
	return slices.BinarySearchFunc(programs, wanted, func(p record.Program, e record.Executable) int {
		return compare(p.Executable, e)
	})
}

// compare takes /bin/sh and /usr/bin/sh for the same name.
func compare(a, b record.Executable) int {
	return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(baseName(a), baseName(b)))
}

func baseName(e record.Executable) string { return path.Base(cmp.Or(e.Called, e.Path)) }

func isSame(a, b record.Executable) bool { return compare(a, b) == 0 }

// Union returns the items of all the lists, sorted and each once.
func Union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// Outermost sorts places, and drops those that another covers.
func Outermost(places []string) []string {
	all := Union(places)
	return slices.DeleteFunc(slices.Clone(all), func(place string) bool {
		return slices.ContainsFunc(all, func(other string) bool { return other != place && covers(other, place) })
	})
}

// covers holds that a file in the root says nothing of the folders there.
func covers(place, other string) bool {
	return place == other || place != "/" && paths.IsAtOrBelow(other, place)
}
