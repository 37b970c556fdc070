package explain

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"slices"
)

// A submission decides every byte of its binary. debug/elf and debug/dwarf allocate as the file tells them to,
// and running out of memory cannot be recovered from. So they are shown only what keeps within these limits.
const (
	maxSections    = 128
	maxSectionSize = 1 << 20
	maxNamesSize   = 64 << 10
	maxUnits       = 16
	maxPath        = 512
	maxFiles       = 2048
)

var littleEndian = binary.LittleEndian

// program is the debugging information of a 64-bit, little-endian binary.
type program struct {
	*dwarf.Data
	// base is the address that the binary gives to its own first byte.
	base       uint64
	lineTables []byte
}

// readProgram, like all in this file, panics on an offset that is out of range.
func readProgram(image []byte) (program, bool) {
	if !hasSmallSections(image) {
		return program{}, false
	}
	file, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		return program{}, false
	}
	section := func(name string, limit uint64) []byte {
		if s := file.Section(".debug_" + name); s != nil && s.Size <= limit {
			return image[s.Offset:][:s.Size]
		}
		return nil
	}
	info := section("info", 4*maxSectionSize)
	lines := section("line", maxSectionSize)
	paths := section("line_str", maxNamesSize)
	isLong := func(path []byte) bool { return len(path) > maxPath }
	if !hasFewUnits(info) || slices.ContainsFunc(bytes.Split(paths, []byte{0}), isLong) {
		return program{}, false
	}
	// No name is needed, and a long one would be copied for each mention.
	blankNames := make([]byte, len(section("str", 8*maxSectionSize)))
	data, err := dwarf.New(section("abbrev", maxNamesSize), nil, nil, info, lines, nil, nil, blankNames)
	if err != nil || data.AddSection(".debug_line_str", paths) != nil {
		return program{}, false
	}
	for _, name := range []string{"addr", "rnglists", "str_offsets"} {
		if data.AddSection(".debug_"+name, section(name, maxSectionSize)) != nil {
			return program{}, false
		}
	}
	first := slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD })
	return program{Data: data, base: file.Progs[first].Vaddr, lineTables: lines}, true
}

// hasSmallSections checks what elf.NewFile reads at once: the table of sections, and their names.
func hasSmallSections(image []byte) bool {
	const magic = elf.ELFMAG + "\x02\x01" // 64 bits, little-endian
	var header elf.Header64
	if _, err := binary.Decode(image, littleEndian, &header); err != nil {
		return false
	}
	var names elf.Section64
	namesAt := header.Shoff + uint64(header.Shstrndx)*uint64(header.Shentsize)
	if _, err := binary.Decode(image[namesAt:], littleEndian, &names); err != nil {
		return false
	}
	return bytes.HasPrefix(image, []byte(magic)) &&
		header.Shstrndx < header.Shnum && header.Shnum <= maxSections && header.Phnum <= maxSections &&
		elf.SectionFlag(names.Flags)&elf.SHF_COMPRESSED == 0 && names.Size <= maxNamesSize
}

func hasFewUnits(info []byte) bool {
	for units := 0; units < maxUnits && len(info) > 0; units++ {
		info = info[4:][littleEndian.Uint32(info):]
	}
	return len(info) == 0
}

// lineReader returns nil for a unit whose table of lines is missing or too large.
func (p program) lineReader(unit *dwarf.Entry) *dwarf.LineReader {
	offset, ok := unit.Val(dwarf.AttrStmtList).(int64)
	if !ok || !hasFewFiles(p.lineTables[offset:]) {
		return nil
	}
	rows, _ := p.LineReader(unit) // nil beside an error
	return rows
}

// hasFewFiles reads the counts of folders and files in the header of a table of lines: DWARF 5, section 6.2.4.
func hasFewFiles(table []byte) bool {
	const (
		versionAt, opcodeBaseAt = 4, 17
		// onlyPaths is a format of one field: DW_LNCT_path, as four bytes of DW_FORM_line_strp.
		onlyPaths = "\x01\x01\x1f"
	)
	if littleEndian.Uint32(table) > maxSectionSize || littleEndian.Uint16(table[versionAt:]) != 5 ||
		table[opcodeBaseAt] == 0 {
		return false
	}
	rest, ok := bytes.CutPrefix(table[opcodeBaseAt:][table[opcodeBaseAt]:], []byte(onlyPaths))
	folders, size := binary.Uvarint(rest)
	if !ok || size <= 0 || folders > maxFiles {
		return false
	}
	rest = rest[size:][4*folders:]
	fields := int(rest[0])
	format := rest[1:][:2*fields]
	files, size := binary.Uvarint(rest[1+len(format):])
	isShort := fields <= 4 && !slices.ContainsFunc(format, func(b byte) bool { return b >= 0x80 })
	return isShort && size > 0 && files <= maxFiles
}
