package integration

import (
	"debug/elf"
	"encoding/binary"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"os"
	"path/filepath"
	"testing"
)

// program32 is an executable for 32-bit Arm that exits with 0.
func program32(t *testing.T) []byte {
	t.Helper()
	const address = 0x10000
	var program struct {
		Header  elf.Header32
		Segment elf.Prog32
		Code    [3]uint32
	}
	header, segment, size := binary.Size(program.Header), binary.Size(program.Segment), uint32(binary.Size(program))
	program.Header = elf.Header32{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS32), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Type:  uint16(elf.ET_EXEC), Machine: uint16(elf.EM_ARM), Version: uint32(elf.EV_CURRENT),
		Flags: 5 << 24, // the version of the EABI
		Entry: address + uint32(header+segment), Phoff: uint32(header), Phentsize: uint16(segment), Phnum: 1,
	}
	program.Segment = elf.Prog32{
		Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Vaddr: address, Filesz: size, Memsz: size,
	}
	program.Code = [3]uint32{
		0xe3a00000, // mov r0, #0
		0xe3a07001, // mov r7, #1, which is exit
		0xef000000, // svc 0
	}
	return check.Must(binary.Append(nil, binary.LittleEndian, program))(t)
}

func TestOtherABIsEndOnlyTheirProcess(t *testing.T) {
	dir := t.TempDir()
	check.NoError(t, os.WriteFile(filepath.Join(dir, "exit"), program32(t), 0o755))
	spec := binding(shell("/root/exit; echo $?"), dir, "/root")
	check.Prints(t, control(t, spec), "0")
	result, id := run(t, spec)
	check.Prints(t, result, "159")
	check.Equal(t, "count", denial(t, check.Verdict(t, id, record.Exited), "32-bit").Count, 1)
}
