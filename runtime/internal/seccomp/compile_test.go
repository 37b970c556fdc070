package seccomp

import (
	"encoding/binary"
	"hardened/internal/syscalls"
	model "hardened/internal/syscalls/syscallstest"
	_ "hardened/internal/testutil/seeded"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

var nativeABI = map[syscalls.Arch]uint32{
	syscalls.AMD64: unix.AUDIT_ARCH_X86_64, syscalls.ARM64: unix.AUDIT_ARCH_AARCH64,
}[native]

type fataler interface{ Fatal(...any) }

// interpreter runs a compiled program as the kernel would.
func interpreter(t fataler, program Program, err error) func(abi uint32, number int, args [6]uint64) model.Result {
	if err != nil {
		t.Fatal(err)
	}
	raw := make([]bpf.RawInstruction, len(program)/unix.SizeofSockFilter)
	if _, err := binary.Decode(program, binary.NativeEndian, raw); err != nil {
		t.Fatal(err)
	}
	instructions, _ := bpf.Disassemble(raw)
	vm, err := bpf.NewVM(instructions)
	if err != nil {
		t.Fatal(err)
	}
	return func(abi uint32, number int, args [6]uint64) model.Result {
		words := []uint32{uint32(number), abi, 0, 0}
		for _, arg := range args {
			words = append(words, uint32(arg), uint32(arg>>32))
		}
		data, _ := binary.Append(nil, binary.BigEndian, words) // this VM loads words as a network does
		result, err := vm.Run(data)
		if err != nil {
			t.Fatal(err)
		}
		return model.Result(result)
	}
}

// The tests of the table show that the rules are right. This one shows that libseccomp keeps their meaning.
func TestCompiledFiltersDecideAsTheirRules(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := syscalls.Inputs{Arch: native, Unnamed: Unnamed()}
		if rapid.IntRange(0, 9).Draw(t, "has a filter") > 0 {
			in.Request = model.Request(t, "fchmodat2")
		}
		filters, err := syscalls.Build(in)
		if err != nil {
			return // refused as too complex
		}
		program, err := compile(filters.Early)
		early := interpreter(t, program, err)
		program, err = compile(filters.Late)
		late := interpreter(t, program, err)
		check := func(number int, args [6]uint64) {
			name := native.Name(number)
			want := model.Stacked(model.Evaluate(filters.Early, name, args), model.Evaluate(filters.Late, name, args))
			if got := model.Stacked(early(nativeABI, number, args), late(nativeABI, number, args)); got != want {
				t.Fatalf("%s%#x gives %#x, want %#x", name, args, got, want)
			}
		}
		args := model.Args(t)
		for number := range 600 {
			check(number, args)
		}
		for range 30 {
			args := model.Args(t)
			for _, name := range model.Interesting {
				number, _ := native.Number(name)
				check(number, args)
			}
		}
	})
}

func TestOnlyTheNativeABIGetsThrough(t *testing.T) {
	filters, err := syscalls.Build(syscalls.Inputs{Arch: native})
	if err != nil {
		t.Fatal(err)
	}
	program, err := compile(filters.Early)
	early := interpreter(t, program, err)
	const x32 = 0x40000000
	for number := range 600 {
		for _, abi := range []uint32{unix.AUDIT_ARCH_I386, unix.AUDIT_ARCH_ARM} {
			if got := early(abi, number, [6]uint64{}); got != model.Kill {
				t.Errorf("call %d of ABI %#x gives %#x", number, abi, got)
			}
		}
		if got := early(nativeABI, x32|number, [6]uint64{}); got != model.Kill && got != model.Absent {
			t.Errorf("x32 call %d gives %#x", number, got)
		}
	}
}
