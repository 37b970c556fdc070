// Package devicefilter holds a cgroup to a list of devices, on top of the rules that it has.
//
// libcontainer can only replace those rules, which would lose the ones that a hook added for permitted
// devices. A library for BPF would slow every start of the runtime, so the few instructions are written here.
package devicefilter

import (
	"fmt"
	"os"
	"slices"
	"unsafe"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// instruction is the kernel's struct bpf_insn. The low half of registers is the destination.
type instruction struct {
	code, registers uint8
	offset          int16
	value           int32
}

// Registers. The context is the kernel's struct bpf_cgroup_dev_ctx, whose fields go into the last three.
const (
	result = iota
	context
	kind
	major
	minor
)

var exit = instruction{code: unix.BPF_JMP | unix.BPF_EXIT}

func load(register uint8, offset int16) instruction {
	return instruction{unix.BPF_LDX | unix.BPF_MEM | unix.BPF_W, context<<4 | register, offset, 0}
}

func compute(operation, register uint8, value int32) instruction {
	return instruction{unix.BPF_ALU | operation, register, 0, value}
}

// skipIf puts a test in front of some instructions.
func skipIf(test, register uint8, value int32, skipped ...instruction) []instruction {
	return slices.Insert(skipped, 0, instruction{unix.BPF_JMP | test, register, int16(len(skipped)), value})
}

func compile(devices []specs.LinuxDevice) []instruction {
	const opens = (unix.BPF_DEVCG_ACC_READ | unix.BPF_DEVCG_ACC_WRITE) << 16
	program := []instruction{load(kind, 0), load(major, 4), load(minor, 8), compute(unix.BPF_MOV, result, 1)}
	program = append(program, skipIf(unix.BPF_JSET, kind, opens, exit)...) // making a node is harmless
	program = append(program, compute(unix.BPF_AND, kind, 0xffff))
	for _, device := range devices {
		allow := []instruction{exit}
		if device.Minor >= 0 {
			allow = skipIf(unix.BPF_JNE, minor, int32(device.Minor), allow...)
		}
		allow = skipIf(unix.BPF_JNE, major, int32(device.Major), allow...)
		wanted := map[string]int32{"b": unix.BPF_DEVCG_DEV_BLOCK, "c": unix.BPF_DEVCG_DEV_CHAR}[device.Type]
		program = append(program, skipIf(unix.BPF_JNE, kind, wanted, allow...)...)
	}
	return append(program, compute(unix.BPF_MOV, result, 0), exit)
}

// Attach lasts as long as the cgroup, which is of version 2. A negative minor number stands for any.
func Attach(cgroup string, devices []specs.LinuxDevice) error {
	folder, err := os.Open(cgroup)
	if err != nil {
		return err
	}
	defer folder.Close()
	instructions := compile(devices)
	program, err := bpf(unix.BPF_PROG_LOAD, &struct {
		kind, count  uint32
		instructions *instruction
		licence      *byte
	}{unix.BPF_PROG_TYPE_CGROUP_DEVICE, uint32(len(instructions)), &instructions[0], new(byte)})
	if err != nil {
		return fmt.Errorf("load the device filter: %w", err)
	}
	defer unix.Close(program)
	_, err = bpf(unix.BPF_PROG_ATTACH, &struct{ target, program, kind, flags uint32 }{
		uint32(folder.Fd()), uint32(program), unix.BPF_CGROUP_DEVICE, unix.BPF_F_ALLOW_MULTI,
	})
	if err != nil {
		return fmt.Errorf("attach the device filter: %w", err)
	}
	return nil
}

func bpf[T any](command uintptr, attributes *T) (int, error) {
	for {
		fd, _, errno := unix.Syscall(unix.SYS_BPF, command,
			uintptr(unsafe.Pointer(attributes)), unsafe.Sizeof(*attributes))
		if errno == 0 {
			return int(fd), nil
		}
		if errno != unix.EAGAIN { // the verifier gives up at a signal
			return 0, errno
		}
	}
}
