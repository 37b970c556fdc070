package policy

import (
	"fmt"
	"hardened/internal/codes"
	"hardened/internal/isolation"
	"hardened/internal/paths"
	"hardened/internal/syscalls"
	"hardened/policy/internal/quantity"
	"hardened/policy/internal/tomltree"
	"net/netip"
	"path"
	"slices"
	"strings"
	"unicode/utf8"
)

// Attempt is something that a running container tried, and was denied.
type Attempt struct {
	Code Code `json:"code"`
	// Subject is what it was about: a system call, a program, a file, a host, an address, an id or a limit's key.
	Subject string `json:"subject,omitempty"`
	// Scope is the tool scope that denied it, if one did.
	Scope string `json:"scope,omitempty"`
	// Args are a system call's.
	Args [6]uint64 `json:"args,omitzero"`
	// Port goes with a host or an address, and Method and Path with an HTTP request to it.
	Port   uint16 `json:"port,omitempty"`
	Method string `json:"method,omitempty"`
	Path   string `json:"path,omitempty"`
	// ResolvedTo is the address that a host led to, if network.deny has that and not the host.
	ResolvedTo netip.Addr `json:"resolved_to,omitzero"`
	// IsRefused means that the operator has denied the destination to this container alone.
	IsRefused bool `json:"refused,omitempty"`
	// IsUDP goes with an address, and IsService means that the sandbox service listens there.
	IsUDP     bool `json:"udp,omitempty"`
	IsService bool `json:"service,omitempty"`
	// Limit is the value of a limit that was reached.
	Limit int64 `json:"limit,omitempty"`
}

// FixFor returns what would permit an attempt, or why nothing can. It is nil for a code that only a refusal has.
func (p *Profile) FixFor(a Attempt) *Fix {
	switch a.Code {
	case codes.Syscall, codes.AbsentSyscall, codes.FatalSyscall:
		return p.syscallFix(a.Subject, a.Args)
	case codes.ForeignABI:
		return never("only 64-bit programs run")
	case codes.Loader:
		return never("under a list of programs it would run any file; run the program itself")
	case codes.Setuid:
		return p.setuidFix()
	case codes.OneProgram:
		if a.Subject == "socket" && p.hasNoRoute() {
			return advise("%s; the profile then needs require.one_program = false too", noRoute)
		}
		return p.oneProgramFix()
	case codes.Program:
		return p.programFix(a.Scope, a.Subject)
	case codes.Write:
		return p.writeFix(a.Scope, path.Dir(a.Subject))
	case codes.Memory, codes.Tasks, codes.Budget:
		return p.limitFix(a.Subject, a.Limit)
	case codes.Idle:
		longer := tomltree.Format(quantity.Milliseconds.Format(2 * a.Limit))
		return &Fix{Edits: []Edit{set("sandbox.idle_time", longer)}, InPlace: p.Origin.File}
	case codes.Expired:
		return advise("give the sandbox a longer timeout, or set that anew while it runs")
	case codes.Killed:
		return nil // its caller wanted that
	case codes.Patterns:
		return p.edit(set("detection.patterns", fmt.Sprint(p.Detection.Patterns+1)))
	case codes.Escalation:
		return never("a critical indicator always kills")
	case codes.Isolation:
		return p.edit(set("isolation", `"namespaces"`))
	case codes.PrivateUsers:
		return advise("to add this one, start the container with %s, and with a pid namespace of its own",
			p.spell(groupOption, a.Subject))
	case codes.Overflow:
		return advise("too many to list")
	}
	return p.networkFix(a)
}

func (p *Profile) oneProgramFix() *Fix { return p.edit(set("require.one_program", "false")) }

func (p *Profile) setuidFix() *Fix {
	const instead = "start the container or the command as the user that it needs"
	switch kind := isolation.Of(p.Isolation); {
	case p.isLauncher():
		return never("a sandbox has one user, and always has no_new_privs")
	case !kind.Has(isolation.UserNamespace):
		return advise("permit.new_privileges needs a user namespace, and %s; %s",
			kind.WhyNot(isolation.UserNamespace), instead)
	case p.listsPrograms():
		return advise("permit.new_privileges cannot be combined with programs or tools; %s", instead)
	case p.Permit.NewPrivileges && p.isSandbox():
		return advise("the profile permits it; keep the program in the sandbox's root, and out of its other mounts")
	case p.Permit.NewPrivileges:
		return advise("the profile permits it; leave %s out of the request, and keep the program on a mount "+
			"without nosuid, with an owner that the container has", p.spell(noNewPrivilegesOption))
	}
	edits := []Edit{set("permit.new_privileges", "true")}
	if p.UserNamespace != UserNamespacePrivate {
		edits = append(edits, set("user_namespace", `"private"`))
	}
	if p.Require.NoCapabilities {
		edits = append(edits, set("require.no_capabilities", "false"))
	}
	fix := p.edit(edits...)
	fix.Advice = "or " + instead
	return fix
}

func (p *Profile) syscallFix(name string, args [6]uint64) *Fix {
	if p.LeavesOut(name) {
		return p.edit(add("syscalls", p.Syscalls, name))
	}
	if why := syscalls.WhyNeverPermitted(name); why != "" {
		return never(why)
	}
	edits := []Edit{add("permit.syscalls", p.Permit.Syscalls, syscalls.WithCompanions(name)...)}
	var asks []string
	if capability := syscalls.NeededCapability(name, args); capability != "" {
		if p.isLauncher() || p.isBuild() || slices.Contains(forbiddenCapabilities, capability) {
			return never("the kernel wants " + capability + " for it, which this container cannot have")
		}
		if !slices.Contains(p.Permit.Capabilities, capability) {
			edits = append(edits, p.permitCapabilities(capability))
		}
		if !p.wasAsked(capability) && !p.isSandbox() { // a lasting sandbox has each that is permitted
			asks = append(asks, p.spell(capabilityOption, strings.TrimPrefix(capability, "CAP_")))
		}
	}
	if slices.Contains(p.Origin.Filtered, name) {
		if p.isBuild() {
			return never("BuildKit's own filter denies it too, as it does under runc")
		}
		asks = append(asks, p.spell(noFilterOption))
	}
	fix := p.edit(edits...)
	fix.Asks = asks
	return fix
}

// isListable reports whether a path that a container chose would stand for itself alone in the config.
func isListable(file string) bool {
	const longest = 512
	return path.IsAbs(file) && len(file) <= longest && utf8.ValidString(file) &&
		!strings.ContainsAny(file, "*\x00") && file == strings.TrimSpace(file)
}

const cannotList = "its path cannot be written in the config; rename it"

// asPattern escapes what a glob would take for its own.
func asPattern(text string) string {
	return strings.NewReplacer(`\`, `\\`, `[`, `\[`, `?`, `\?`, `*`, `\*`).Replace(text)
}

func (p *Profile) scope(name string) Tool {
	if i := slices.IndexFunc(p.Tools, func(t Tool) bool { return t.Name == name }); i >= 0 {
		return p.Tools[i]
	}
	return Tool{}
}

func (p *Profile) programFix(scope, program string) *Fix {
	if !isListable(program) {
		return advise(cannotList)
	}
	inProfile := add("programs", p.Programs, asPattern(program))
	tool := p.scope(scope)
	if tool.Name == "" {
		return p.edit(inProfile)
	}
	edits := []Edit{add("tools."+scope+".programs", tool.Programs, asPattern(program))}
	covers := func(pattern string) bool {
		folder, isFolder := strings.CutSuffix(pattern, "/**")
		matches, _ := path.Match(pattern, program)
		return matches || isFolder && paths.IsAtOrBelow(program, folder)
	}
	if p.Programs != nil && !slices.ContainsFunc(p.Programs, covers) {
		edits = append(edits, inProfile)
	}
	return p.edit(edits...)
}

// newScopeFix is for a command that leads no scope.
func (p *Profile) newScopeFix(program string) *Fix {
	if !isListable(program) {
		return advise(cannotList)
	}
	name := strings.Map(func(r rune) rune {
		if strings.ContainsRune(nameCharacters, r) {
			return r
		}
		return '-'
	}, strings.ToLower(path.Base(program)))
	name = name[:min(len(name), 32)]
	for p.scope(name).Name != "" {
		name += "-2"
	}
	return p.edit(add("tools."+name+".programs", []string{}, asPattern(program)))
}

func (p *Profile) writeFix(scope, folder string) *Fix {
	isIn := func(other string) bool { return paths.IsAtOrBelow(folder, other) }
	switch {
	case isIn("/proc"), isIn("/sys"):
		return never("those files are the kernel's")
	case p.isLauncher() && !isIn("/tmp"):
		return never("a sandbox's root is shared and read-only; write under /tmp")
	case !isListable(folder):
		return advise(cannotList)
	case scope != "" && folder == "/":
		return advise("to permit it, leave out writable under [profiles.%s.tools.%s]", p.Name, scope)
	case scope != "":
		return p.edit(add("tools."+scope+".writable", p.scope(scope).Writable, folder))
	case p.wasAsked("filesystem.mode"):
		return advise("the request chose the filesystem mode %q; leave that out", p.Filesystem.Mode)
	case p.isLauncher():
		return p.modeFix(FilesystemTempOnly)
	}
	mount := p.mountOf(folder)
	isWritable, isKnown := p.Origin.Mounts[mount]
	switch {
	case isKnown && !isWritable && mount == "/":
		return advise("the request makes the root read-only; leave out %s", p.spell(rootOption))
	case isKnown && !isWritable:
		return advise("the request mounts %s read-only; leave out %s", mount, p.spell(readOnlyOption))
	case mount != "/":
		folder = mount // a mount is writable as a whole, or not at all
	}
	wider := *p
	wider.Filesystem.Writable = []string{folder}
	switch _, programs := wider.writableAmongPrograms(); {
	case programs != "":
		return advise("programs lists %q, which makes it read-only; list less there", programs)
	case p.Filesystem.Lists(folder):
		return never("the folder is writable already, but this file is mounted read-only in it")
	case folder == "/":
		return p.modeFix(FilesystemWritable)
	}
	return p.edit(add("filesystem.writable", p.Filesystem.Writable, folder))
}

// mountOf returns the innermost mount that holds a folder.
func (p *Profile) mountOf(folder string) string {
	for ; folder != "/"; folder = path.Dir(folder) {
		if _, isMount := p.Origin.Mounts[folder]; isMount {
			break
		}
	}
	return folder
}

func (p *Profile) modeFix(mode FilesystemMode) *Fix {
	edits := []Edit{set("filesystem.mode", tomltree.Format(string(mode)))}
	if mode == FilesystemWritable && p.Filesystem.KillsOnWrite {
		edits = append(edits, set("filesystem.on_write", `"deny"`))
	}
	return p.edit(edits...)
}

// limitFix gives a container twice as much of a limit that it has reached.
func (p *Profile) limitFix(key string, has int64) *Fix {
	l, ok := limitByKey(key)
	if !ok {
		return nil
	}
	more := 2 * has
	standard := p.Origin.LanguageLimits.over(p.Limits)
	fitsCeiling := !l.exceeds(more, *l.in(&p.Ceilings))
	if has == *l.in(&standard) && !p.wasAsked("limits."+key) {
		fix := p.raise(l, more)
		if fitsCeiling && !l.isBudget() && !p.isSandbox() && !p.isBuild() {
			fix.Advice = "or ask for it with " + p.askFor(l, more)
		}
		return fix
	}
	fix := &Fix{}
	switch {
	case p.isSandbox() && l.exceeds(more, *l.in(&standard)): // its caller can only tighten
		fix = p.raise(l, more)
	case !fitsCeiling:
		fix = p.edit(set("ceilings."+key, l.literal(more)))
	}
	fix.Asks = []string{p.askFor(l, more)}
	fix.Advice = "the limit is the request's own"
	return fix
}

// raise changes the limit that holds unless a request says otherwise: the profile's, or a sandbox's language's.
func (p *Profile) raise(l limit, value int64) *Fix {
	origin := p.Origin
	if valueOf(origin.LanguageLimits.byKey()[l.key]) == 0 {
		return p.edit(set("limits."+l.key, l.literal(value)))
	}
	edits := []Edit{set("sandbox.languages."+origin.Language+".limits."+l.key, l.literal(value))}
	if l.exceeds(value, *l.in(&p.Ceilings)) {
		edits = append(edits, set("ceilings."+l.key, l.literal(value)))
	}
	fix := p.edit(edits...)
	fix.InPlace = origin.File
	return fix
}

func (p *Profile) askFor(l limit, value int64) string {
	const mebibyte = 1 << 20
	switch {
	case p.isSandbox():
		field := map[string]string{"memory": "memory_bytes", "cpu_time": "cpu_ms", "wall_time": "wall_ms"}[l.key]
		return fmt.Sprintf("%q: %d", field, value)
	case p.isBuild():
		return fmt.Sprintf("the build's option %s=%d", l.key, value)
	case l.key == memoryLimit.key:
		return p.spell(memoryOption, value/mebibyte)
	case l.key == taskLimit.key:
		return p.spell(tasksOption, fmt.Sprint(value))
	}
	return p.spell(annotationOption, limitAnnotationPrefix+l.key, strings.Trim(l.literal(value), `"`))
}
