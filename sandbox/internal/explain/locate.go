package explain

import (
	"debug/dwarf"
	"slices"
	"strings"
	"time"
)

const maxSearch = 2 * time.Second

// locate finds the innermost frame that is in the source. It gives up, with no place, on a binary that is at all odd.
func (c *Crash) locate(binary []byte, source listing) place {
	defer func() { _ = recover() }() // debug/elf and debug/dwarf may panic on bad input
	program, ok := readProgram(binary)
	if !ok {
		return place{}
	}
	search := lineSearch{program: program, source: source, places: make([]place, len(c.frames))}
	for _, offset := range c.frames {
		search.addresses = append(search.addresses, program.base+offset)
	}
	search.run(time.Now().Add(maxSearch))
	for _, found := range search.places {
		if found.line > 0 {
			return found
		}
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
	s.files = nil
	s.isExact = make([]bool, len(s.addresses))
	rows := s.lineReader(unit)
	if rows == nil {
		return
	}
	previous, row := dwarf.LineEntry{EndSequence: true}, dwarf.LineEntry{}
	for line := 0; rows.Next(&row) == nil; previous = row {
		if previous.EndSequence || previous.Line <= 0 || !s.isSource(previous.File) {
			continue
		}
		// An optimiser gives the last step of a return to the closing brace, where nobody would find a mistake.
		if _, code := s.source.line(previous.Line); line == 0 || line > previous.Line || !isLoneBrace(code) {
			line = previous.Line
		}
		for i, address := range s.addresses {
			if previous.Address <= address && address < row.Address {
				s.places[i] = place{line: line}
				s.isExact[i] = true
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
		holds := func(span [2]uint64) bool { return span[0] <= address && address < span[1] }
		if !s.isExact[i] && slices.ContainsFunc(spans, holds) {
			s.places[i] = place{line: int(line)}
		}
	}
}

func (s *lineSearch) isSource(file *dwarf.LineFile) bool {
	return file != nil && len(file.Name) <= 2*maxPath && s.source.isNamed(file.Name)
}

func isLoneBrace(code string) bool { return len(code) < maxText && strings.TrimSpace(code) == "}" }
