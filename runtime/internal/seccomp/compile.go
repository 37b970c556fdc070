// Package seccomp compiles, caches and installs the early filter.
package seccomp

import (
	"fmt"
	"hardened/internal/linux"
	"hardened/internal/syscalls"
	"io"
	"runtime"

	"github.com/opencontainers/runtime-spec/specs-go"
	libseccomp "github.com/seccomp/libseccomp-golang"
)

const native = syscalls.Arch(runtime.GOARCH)

// binaryTree makes libseccomp search for a call's number instead of trying each in turn.
const binaryTree = 2

// Program is a compiled filter: classic BPF instructions in the machine's byte order.
type Program []byte

// Unnamed lists this architecture's calls that libseccomp does not know by name.
func Unnamed() []string {
	var unnamed []string
	for number, name := range native.All() {
		if known, err := libseccomp.GetSyscallFromName(name); err != nil || int(known) != number {
			unnamed = append(unnamed, name)
		}
	}
	return unnamed
}

// compile builds a program for the native ABI. A call through any other, such as
// x32 or int 0x80, kills the process: its numbers mean other calls, and it could not even exit.
func compile(spec *specs.LinuxSeccomp) (Program, error) {
	otherwise, err := actionOf(spec.DefaultAction, spec.DefaultErrnoRet)
	if err != nil {
		return nil, err
	}
	filter, err := libseccomp.NewFilter(otherwise)
	if err != nil {
		return nil, err
	}
	defer filter.Release()
	if err := filter.SetBadArchAction(libseccomp.ActKillProcess); err != nil {
		return nil, err
	}
	if err := filter.SetOptimize(binaryTree); err != nil {
		return nil, err
	}
	for _, rule := range spec.Syscalls {
		if err := addRule(filter, rule); err != nil {
			return nil, fmt.Errorf("rule for %v: %w", rule.Names, err)
		}
	}
	return export(filter)
}

func addRule(filter *libseccomp.ScmpFilter, rule specs.LinuxSyscall) error {
	action, err := actionOf(rule.Action, rule.ErrnoRet)
	if err != nil {
		return err
	}
	conditions := make([]libseccomp.ScmpCondition, len(rule.Args))
	for i, arg := range rule.Args {
		if arg.Op != specs.OpMaskedEqual {
			return fmt.Errorf("unexpected comparison %s", arg.Op)
		}
		conditions[i], err = libseccomp.MakeCondition(arg.Index, libseccomp.CompareMaskedEqual, arg.Value, arg.ValueTwo)
		if err != nil {
			return err
		}
	}
	for _, name := range rule.Names {
		number, ok := native.Number(name)
		if !ok {
			return fmt.Errorf("%s has no such call", native)
		}
		if err := filter.AddRuleConditional(libseccomp.ScmpSyscall(number), action, conditions); err != nil {
			return err
		}
	}
	return nil
}

var actions = map[specs.LinuxSeccompAction]libseccomp.ScmpAction{
	specs.ActAllow: libseccomp.ActAllow, specs.ActLog: libseccomp.ActLog, specs.ActTrace: libseccomp.ActTrace,
	specs.ActNotify: libseccomp.ActNotify, specs.ActErrno: libseccomp.ActErrno, specs.ActTrap: libseccomp.ActTrap,
	specs.ActKill: libseccomp.ActKillThread, specs.ActKillThread: libseccomp.ActKillThread,
	specs.ActKillProcess: libseccomp.ActKillProcess,
}

func actionOf(kind specs.LinuxSeccompAction, errno *uint) (libseccomp.ScmpAction, error) {
	action, ok := actions[kind]
	if !ok {
		return 0, fmt.Errorf("unexpected action %s", kind)
	}
	if errno != nil {
		action = action.SetReturnCode(int16(*errno))
	}
	return action, nil
}

// export goes through a file, the only way that libseccomp 2.5 offers.
func export(filter *libseccomp.ScmpFilter) (Program, error) {
	file, err := linux.MemoryFile("hardened-filter")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := filter.ExportBPF(file); err != nil {
		return nil, err
	}
	program, err := io.ReadAll(io.NewSectionReader(file, 0, maxSize+1))
	if err != nil {
		return nil, err
	}
	return program, Program(program).checkSize()
}
