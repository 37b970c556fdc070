// Package bpf loads the node's BPF programs, attaches them to containers, and reads what they saw.
package bpf

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hardened/hooks/internal/keeper"
	"hardened/internal/syscalls"
	"hardened/policy"
	"io"
	"math/rand/v2"
	"runtime"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sys/unix"
)

//go:generate -command bpf2go go tool bpf2go -target bpfel -output-stem programs -type bounds -type identity -type range
//go:generate bpf2go bpf c/programs.c -- -mcpu=v3 @c/flags

// Arch is the architecture whose call numbers the kernel reports.
const Arch = syscalls.Arch(runtime.GOARCH)

var nativeABIs = map[syscalls.Arch]uint32{
	syscalls.AMD64: unix.AUDIT_ARCH_X86_64,
	syscalls.ARM64: unix.AUDIT_ARCH_AARCH64,
}

// Programs are the loaded programs with their maps.
type Programs struct {
	objects    bpfObjects
	saved      keeper.Bucket
	generation uint32
	events     *ringbuf.Reader
	closers    []io.Closer
	recorders  recorders
	// unclaimed is what the last monitor left in the maps, until its containers have been adopted.
	unclaimed *leftovers
}

// Load loads the programs and starts the tracepoints. It takes over the maps of the last monitor, if there was one.
func Load(saved keeper.Bucket) (*Programs, error) {
	p, err := loadDetached(saved)
	if err != nil {
		return nil, err
	}
	if err := p.takeOver(); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// trace attaches each program to its tracepoint, or none. They go on while there is no monitor.
func (p *Programs) trace(group string, programs map[string]*ebpf.Program) (links []io.Closer, err error) {
	var fds []int
	for name, program := range programs {
		attached, err := link.AttachRawTracepoint(link.RawTracepointOptions{Name: name, Program: program})
		if err != nil {
			closeAll(links)
			return nil, fmt.Errorf("attach to the tracepoint %s: %w", name, err)
		}
		links = append(links, attached)
		fds = append(fds, attached.(interface{ FD() int }).FD())
	}
	p.saved.Part("links").Put(p.nameOf(group), nil, fds...)
	return links, nil
}

func (p *Programs) nameOf(group string) string { return fmt.Sprint(group, " ", p.generation) }

func loadDetached(saved keeper.Bucket) (*Programs, error) {
	p := &Programs{saved: saved, generation: rand.Uint32() | 1}
	spec, err := configuredSpec(p.generation)
	if err != nil {
		return nil, err
	}
	if err := p.loadOnSavedMaps(spec); err != nil {
		if errors.Is(err, btf.ErrNotSupported) {
			err = fmt.Errorf("%w (the kernel needs CONFIG_DEBUG_INFO_BTF)", err)
		}
		return nil, fmt.Errorf("load the BPF programs: %w", err)
	}
	p.closers = append(p.closers, &p.objects)
	for _, address := range policy.ForbiddenAddresses() {
		err = errors.Join(err, p.objects.Forbidden.Put(address.As16(), uint8(1)))
	}
	if err == nil {
		p.events, err = ringbuf.NewReader(p.objects.Doorbell)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	p.closers = append(p.closers, p.events)
	return p, nil
}

func configuredSpec(generation uint32) (*ebpf.CollectionSpec, error) {
	spec, err := loadBpf()
	if err != nil {
		return nil, err
	}
	var (
		variables bpfVariableSpecs
		pidNS     unix.Stat_t
	)
	if err := errors.Join(spec.Assign(&variables), unix.Stat("/proc/self/ns/pid", &pidNS)); err != nil {
		return nil, err
	}
	isFatal := make([]bool, variables.IsFatal.Size())
	for number, name := range Arch.All() {
		isFatal[number] = syscalls.IsFatal(name)
	}
	return spec, errors.Join(
		variables.Generation.Set(generation),
		variables.IsFatal.Set(isFatal),
		variables.NativeAbi.Set(nativeABIs[Arch]),
		variables.MonitorPidNamespace.Set(uint32(pidNS.Ino)),
	)
}

// NextChange waits until the kernel has seen something new of a container, and returns its cgroup id.
// After Close, the error is [os.ErrClosed].
func (p *Programs) NextChange() (uint64, error) {
	event, err := p.events.Read()
	if err != nil {
		return 0, err
	}
	return binary.NativeEndian.Uint64(event.RawSample), nil
}

// Close stops the tracepoints, unless the keeper has them. The egress programs stay on their cgroups.
func (p *Programs) Close() { closeAll(p.closers) }

func closeAll(closers []io.Closer) {
	for _, closer := range closers {
		_ = closer.Close()
	}
}
