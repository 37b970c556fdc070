package explain

import (
	"debug/dwarf"
	"slices"
	"time"
)

const maxSearch = 2 * time.Second

// locate finds the innermost frame that is in the source. It gives up, with no place, on a binary that is at all odd.
func (c *Crash) locate(binary []byte, source listing) (found place) {
	defer func() {
		if recover() != nil { // debug/elf and debug/dwarf may panic on bad input
			found = place{}
		}
	}()
	program, ok := readProgram(binary)
	if !ok {
		return place{}
	}
	search := lineSearch{program: program, source: source, places: make([]place, len(c.frames))}
	for _, offset := range c.frames {
		search.addresses = append(search.addresses, program.base+offset)
	}
	search.run(time.Now().Add(maxSearch))
	if i := slices.IndexFunc(search.places, func(p place) bool { return p.line > 0 }); i >= 0 {
		return search.places[i]
	}
	return place{}
}

// lineSearch looks for the place of each address in one pass.
type lineSearch struct {
	program
	source    listing
	addresses []uint64
	places    []place
	// files and isExact are for the unit that is being read.
	files   []*dwarf.LineFile
	isExact []bool
}

func (s *lineSearch) run(deadline time.Time) {
	for entries := s.Reader(); time.Now().Before(deadline); {
		entry, err := entries.Next()
		switch {
		case err != nil || entry == nil:
			return
		case entry.Tag == dwarf.TagCompileUnit:
			s.readLines(entry)
		case entry.Tag == dwarf.TagInlinedSubroutine:
			s.readInlinedCall(entry)
		}
	}
}

func (s *lineSearch) readLines(unit *dwarf.Entry) {
	s.files, s.isExact = nil, make([]bool, len(s.addresses))
	rows := s.lineReader(unit)
	if rows == nil {
		return
	}
	previous, row := dwarf.LineEntry{EndSequence: true}, dwarf.LineEntry{}
	for ; rows.Next(&row) == nil; previous = row {
		if previous.EndSequence || previous.Line <= 0 || !s.isSource(previous.File) {
			continue
		}
		for i, address := range s.addresses {
			if previous.Address <= address && address < row.Address {
				s.places[i], s.isExact[i] = place{line: previous.Line}, true
			}
		}
	}
	s.files = rows.Files()
}

// readInlinedCall puts a library's code down to the line that called it. Inner calls come later, and so prevail.
func (s *lineSearch) readInlinedCall(call *dwarf.Entry) {
	file, _ := call.Val(dwarf.AttrCallFile).(int64)
	line, _ := call.Val(dwarf.AttrCallLine).(int64)
	if file < 0 || file >= int64(len(s.files)) || !s.isSource(s.files[file]) {
		return
	}
	spans, _ := s.Ranges(call) // with none, it matches nothing
	for i, address := range s.addresses {
		if !s.isExact[i] && slices.ContainsFunc(spans, func(span [2]uint64) bool { return span[0] <= address && address < span[1] }) {
			s.places[i] = place{line: int(line)}
		}
	}
}

func (s *lineSearch) isSource(file *dwarf.LineFile) bool {
	return file != nil && s.source.isNamed(file.Name)
}
