package install

import (
	"bytes"
	"cmp"
	"fmt"
	"hardened/internal/plaintext"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Our handlers are one marked block at the end of a file, so that the rest keeps its comments.
const (
	blockStart = "# hardened install writes from here"
	blockEnd   = "# to here."
	// shimWasAsked keeps a later install from choosing the plain runtime.
	shimWasAsked = "# The shim was asked for, with --shim."
	// passedAnnotations are those of a pod that reach the runtime.
	passedAnnotations = "hardened.*"
)

// runtimeHeading finds the name in the heading of a runtime's table, or of a table within that.
const runtimeHeading = `(?m)^[ \t]*\[plugins\..*\.containerd\.runtimes\.["']?([\w-]+)["']?[.\]]`

// block is the text that registers handlers.
type block struct {
	plugin   string
	handlers []handler
	// systemd is the value of SystemdCgroup, as it is written.
	systemd string
	// addsRunc is for containerd 1, which forgets its built-in runtime once the config lists any.
	addsRunc    bool
	isShimAsked bool
}

func (b block) after(content []byte) []byte {
	heading := func(name string) string { return fmt.Sprintf("[plugins.%q.containerd.runtimes.%s]", b.plugin, name) }
	lines := []string{"", blockStart}
	if b.isShimAsked {
		lines = append(lines, shimWasAsked)
	}
	if b.addsRunc {
		lines = append(lines, heading("runc"), fmt.Sprintf("  runtime_type = %q", runcShim))
	}
	for _, h := range b.handlers {
		runtime := h.asRuntime(false)
		last := fmt.Sprintf("  runtime_path = %q", h.program)
		if runtime.Path == "" {
			last = fmt.Sprintf("  options = { BinaryName = %q, SystemdCgroup = %s }", h.program, b.systemd)
		}
		lines = append(lines, heading(h.name), fmt.Sprintf("  pod_annotations = [%q]", passedAnnotations))
		lines = append(lines, fmt.Sprintf("  runtime_type = %q", runtime.Type), last)
	}
	return slices.Concat(content, []byte(strings.Join(append(lines, blockEnd, ""), "\n")))
}

const runcShim = "io.containerd.runc.v2"

func (h handler) asRuntime(systemd bool) criRuntime {
	runtime := criRuntime{Annotations: []string{passedAnnotations}}
	if isShim(h.program) {
		runtime.Type = "io.containerd." + h.name + ".v1"
		runtime.Path = h.program
	} else {
		runtime.Type = runcShim
		runtime.Options.BinaryName = h.program
		runtime.Options.SystemdCgroup = systemd
	}
	return runtime
}

// isOurRuntime reports whether a runtime has a name and a program that install would give it.
func (o Options) isOurRuntime(name string, runtime criRuntime) bool {
	program := cmp.Or(runtime.Options.BinaryName, runtime.Path)
	isLink := filepath.Dir(program) == o.linkDir()
	return name == runtimeName && o.isOurProgram(program) || hasOurName(name) && (isOurWrapper(o, program) || isLink)
}

func withoutBlock(content []byte) []byte {
	block := regexp.MustCompile(`(?s)\r?\n?` + blockStart + `.*?` + regexp.QuoteMeta(blockEnd) + `\r?\n?`)
	return block.ReplaceAll(plaintext.Decode(content), nil)
}

// withoutHandlers also removes the copies that are left by a tool which rewrites a config and drops its comments,
// as NVIDIA's does. It goes by lines, since the text may be a template.
func (o Options) withoutHandlers(content []byte) []byte {
	sections := splitAtHeadings(withoutBlock(content))
	tables := map[string][]byte{}
	for _, section := range sections {
		name := runtimeOf(section)
		tables[name] = append(tables[name], section...)
	}
	lastComments := regexp.MustCompile(`(?m)(^[ \t]*(#.*)?\r?\n)*\z`)
	for i, section := range sections {
		if name := runtimeOf(section); hasOurName(name) && o.isCopy(name, tables[name]) {
			sections[i] = bytes.TrimLeft(lastComments.Find(section), "\r\n")
		}
	}
	return slices.Concat(sections...)
}

func (o Options) isCopy(name string, text []byte) bool {
	file, _ := parseContainerdFile(text)
	for plugin := range file.Plugins {
		cri, _ := decodeCRI(file.cri(plugin))
		r := cri.Runtimes[name]
		if o.isOurRuntime(name, r) && slices.Equal(r.Annotations, []string{passedAnnotations}) {
			return true
		}
	}
	return false
}

func splitAtHeadings(content []byte) (sections [][]byte) {
	tableHeading := regexp.MustCompile(`(?m)^[ \t]*\[[^,\n]*\][ \t\r]*(#.*)?$`)
	from := 0
	for _, heading := range tableHeading.FindAllIndex(content, -1) {
		sections = append(sections, content[from:heading[0]])
		from = heading[0]
	}
	return append(sections, content[from:])
}

// runtimeOf returns the runtime that a section is about, or "".
func runtimeOf(section []byte) string { return cmp.Or(captures(runtimeHeading, section)...) }
