package fixes

import (
	"fmt"
	"hardened/integration/internal/rig"
	"hardened/internal/codes"
	"hardened/policy"
	"hardened/sandbox/client"
	"runtime"
	"time"
)

const (
	tempOnly  = "filesystem.mode = 'temp_only'"
	onlyShell = "programs = ['/bin/sh']"
	// twoWatchedCalls are denied under any profile, so the drop-in permits neither.
	twoWatchedCalls = "probe type; probe call seccomp 1 8"
	isLasting       = "it ends a lasting sandbox, as in integration/lasting"
	needsAFault     = "it takes a process with privileges that no container is given"
)

var denials = []row{
	{
		code: codes.Syscall, command: "probe call unshare 0",
		docker: works("--security-opt seccomp=unconfined"), sandbox: works(`permit.syscalls = ["unshare"]`),
		pod: works("securityContext.seccompProfile.type: Unconfined"),
	},
	{
		code: codes.Syscall, variant: "capability", script: "hostname other && echo ok",
		docker: works("--cap-add SYS_ADMIN"), sandbox: never("CAP_SYS_ADMIN"),
		pod: works("securityContext.capabilities.add: [SYS_ADMIN]"),
	},
	{
		code: codes.Syscall, variant: "namespace", command: "probe call unshare 0x20000",
		docker: works("--cap-add SYS_ADMIN"), sandbox: never("CAP_SYS_ADMIN"),
	},
	{
		code: codes.Syscall, variant: "argument", command: "probe call personality 0x40000",
		docker: works("ADDR_NO_RANDOMIZE"), sandbox: works("ADDR_NO_RANDOMIZE"),
	},
	{
		code: codes.Syscall, variant: "never", command: "probe type",
		docker: never("terminal"), sandbox: never("terminal"),
	},
	{
		code: codes.AbsentSyscall, command: "probe call vmsplice 1",
		docker: works("vmsplice"), sandbox: works("vmsplice"),
	},
	{code: codes.FatalSyscall, command: "probe call init_module", docker: never("fatal"), sandbox: never("fatal")},
	{code: codes.ForeignABI, command: "probe int80", docker: foreignABI(), sandbox: foreignABI()},
	{
		code: codes.Loader, profile: "programs = ['/bin/sh', '/bin/dynamic']", script: "loader /bin/dynamic ok; true",
		docker: never("run the program itself"), sandbox: never("run the program itself"),
	},
	{
		code: codes.Program, profile: onlyShell, script: succeed,
		docker: works("/bin/probe"), sandbox: works("/bin/probe"),
	},
	{
		code: codes.Program, variant: "first", profile: onlyShell, command: succeed,
		docker: works("/bin/probe"), sandbox: works("/bin/probe"),
	},
	{
		code: codes.Program, variant: "scope", profile: "tools.shell." + onlyShell, script: succeed, execs: 1,
		docker: works("tools.shell.programs"), sandbox: works("tools.shell.programs"),
	},
	{
		code: codes.Program, variant: "both", profile: onlyShell + "\ntools.shell." + onlyShell,
		script: succeed, execs: 1,
		docker: works("tools.shell.programs"), sandbox: works("tools.shell.programs"),
	},
	{
		code: codes.Setuid, flags: "--user nobody", command: "/bin/sudo call setuid 0",
		docker: works("permit.new_privileges = true"), sandbox: never("no_new_privs"),
	},
	{
		code: codes.Setuid, variant: "capabilities", profile: "require.no_capabilities = true",
		flags: "--user nobody", command: "/bin/sudo root /bin/probe call setuid 1",
		docker: works("require.no_capabilities = false"),
	},
	{
		code: codes.Setuid, variant: "programs", profile: "programs = ['/bin/sudo']",
		flags: "--user nobody", command: "/bin/sudo call setuid 0",
		docker: says("cannot be combined with programs"),
	},
	{
		code: codes.Setuid, variant: "asked", profile: "extends = 'workspace'",
		flags: "--user nobody --security-opt no-new-privileges", command: "/bin/sudo call setuid 0",
		docker: says("leave --security-opt no-new-privileges out"),
	},
	{
		code: codes.OneProgram, profile: "require.one_program = true", command: "probe start " + succeed,
		docker: works("one_program = false"), sandbox: works("one_program = false"),
	},
	{
		code: codes.OneProgram, variant: "socket", profile: "require.one_program = true",
		command: "probe connect tcp " + rig.Server4 + ":7",
		sandbox: says("no route"),
	},
	{
		code: codes.Write, variant: "folder", profile: tempOnly, script: "mkdir /etc/cache && echo ok",
		docker: works(`writable = ["/etc"]`), sandbox: never("write under /tmp"),
	},
	{
		code: codes.Write, profile: tempOnly, script: "touch /etc/app.conf && echo ok",
		docker: works(`writable = ["/etc"]`), sandbox: never("write under /tmp"),
	},
	{
		code: codes.Write, variant: "root", profile: tempOnly, script: "touch /out.txt && echo ok",
		docker: works(`mode = "writable"`), sandbox: never("write under /tmp"),
	},
	{
		code: codes.Write, variant: "listed", profile: tempOnly + "\nfilesystem.writable = ['/etc']",
		script:  "touch /etc/app.conf && echo ok",
		sandbox: never("write under /tmp"),
	},
	{
		code: codes.Write, variant: "kill", profile: "filesystem = { mode = 'read_only', on_write = 'kill' }",
		script: "touch /tmp/file && echo ok",
		docker: works("/tmp"), sandbox: works("temp_only"),
	},
	{
		code: codes.Write, variant: "scope", profile: "tools.shell = { programs = ['/bin/sh'], writable = [] }",
		script: "touch /tmp/file && echo ok", execs: 1,
		docker: works("tools.shell.writable"), sandbox: works("tools.shell.writable"),
	},
	{
		code: codes.Write, variant: "asked", profile: tempOnly, script: "touch /etc/app.conf /tmp/file",
		flags:  "--read-only",
		docker: says("leave out --read-only"), pod: says("leave out securityContext.readOnlyRootFilesystem"),
	},
	{
		code: codes.Write, variant: "asked", profile: tempOnly, script: "touch /tmp/file",
		asked:   client.Confinement{Filesystem: policy.FilesystemReadOnly},
		sandbox: says("the request chose the filesystem mode"),
	},
	{
		code: codes.Patterns, profile: "detection = { patterns = 1, watched_calls = 2 }",
		script: twoWatchedCalls + "; sleep 1; echo ok",
		docker: works("detection.patterns = 2"), sandbox: works("detection.patterns = 2"),
	},
	{
		code:    codes.Escalation,
		docker:  never("always kills").inPolicy(needsAFault, attempting(policy.Attempt{Code: codes.Escalation})),
		sandbox: never("always kills").inPolicy(needsAFault, attempting(policy.Attempt{Code: codes.Escalation})),
	},
	{
		code: codes.Overflow, profile: tempOnly, script: "for i in $(seq 40); do true >/etc/$i; done 2>&-",
		docker: says("too many to list"), sandbox: says("too many to list"),
	},
}

func attempting(a policy.Attempt) func(*policy.Profile) finding {
	return func(p *policy.Profile) finding { return finding{code: a.Code, fix: p.FixFor(a)} }
}

func foreignABI() expectation {
	if runtime.GOARCH == "amd64" {
		return never("64-bit")
	}
	return never("64-bit").inPolicy("the probe has no other ABI", attempting(policy.Attempt{Code: codes.ForeignABI}))
}

// limits each use between one and two times what they have, since a fix doubles it.
func limits() []row {
	seconds := 2 * rig.Slowdown()
	limit := fmt.Sprintf("'%ds'", seconds)
	oversleep := fmt.Sprintf("sleep %d.2; echo ok", seconds)
	// The two fields count the shell's hundredths of a second.
	const spin = "while read -r stat </proc/$$/stat; set -- $stat; [ $((${14} + ${15})) -lt 60 ]; do :; done; echo ok"
	const unseen = "the kernel fails the write with ENOSPC, and the monitor does not hear of it"
	scratch := attempting(policy.Attempt{Code: codes.Budget, Subject: "scratch", Limit: 2 << 20})
	return []row{
		{
			code: codes.Memory, profile: "limits.memory = '64MiB'", command: "probe allocate 80",
			docker: works(`limits.memory = "128MiB"`), sandbox: works(`limits.memory = "128MiB"`),
			pod: works("or ask for it with resources.limits.memory: 128Mi"),
		},
		{
			code: codes.Memory, variant: "asked", profile: "ceilings.memory = '100MiB'", command: "probe allocate 80",
			flags: "--memory 64m", asked: client.Confinement{MemoryBytes: 64 << 20},
			docker: works("--memory 128m"), sandbox: works(`"memory_bytes": 134217728`),
			manifest: []string{"resources.limits.memory: 64Mi"}, pod: works("resources.limits.memory: 128Mi"),
		},
		{
			code: codes.Memory, variant: "language", language: "limits.memory = '64MiB'", script: "probe allocate 80",
			sandbox: works("[sandbox.languages.sandbox-memory-language.limits]"),
		},
		{
			code: codes.Tasks, profile: "limits.tasks = 64", command: "probe fork 70",
			docker: works("limits.tasks = 128"), sandbox: works("limits.tasks = 128"),
		},
		{
			code: codes.Tasks, variant: "asked", flags: "--pids-limit 64", command: "probe fork 70",
			docker:   works("--pids-limit 128"),
			manifest: []string{`the annotation hardened.limits.tasks: "64"`}, pod: works(`tasks: "128"`),
		},
		{
			code: codes.Budget, budget: "wall_time", profile: "limits.wall_time = " + limit, script: oversleep,
			docker: works("limits.wall_time ="), sandbox: works("limits.wall_time ="),
		},
		{
			code: codes.Budget, budget: "wall_time", variant: "language", language: "limits.wall_time = " + limit,
			script:  oversleep,
			sandbox: works("[sandbox.languages.sandbox-budget-wall_time-language.limits] in /etc/hardened/"),
		},
		{
			code: codes.Budget, budget: "cpu_time", profile: "limits.cpu_time = '500ms'", script: spin,
			docker: works("limits.cpu_time ="), sandbox: works("limits.cpu_time ="),
		},
		{
			code: codes.Budget, budget: "cpu_time", variant: "asked", profile: "limits.cpu_time = '550ms'",
			asked: client.Confinement{CPUMS: 500}, script: spin,
			manifest: []string{`the annotation hardened.limits.cpu_time: "500ms"`},
			pod:      works(`hardened.limits.cpu_time: "1s"`), sandbox: works(`"cpu_ms": 1000`),
		},
		{
			code: codes.Budget, budget: "disk_write", profile: "limits.disk_write = '8MiB'",
			script: "probe fill buffered /root/file 10 && sleep 2", // long enough for the monitor to look
			docker: works("limits.disk_write ="), sandbox: cannot("a sandbox can write only to memory"),
		},
		{
			code: codes.Budget, budget: "output", profile: "limits.output = 1000", script: "seq 400; echo ok",
			docker: works("limits.output ="), sandbox: works("limits.output ="),
		},
		{
			code: codes.Budget, budget: "execs", profile: "limits.execs = 1", command: succeed, execs: 2,
			docker: works("limits.execs = 2"), sandbox: works("limits.execs = 2"),
		},
		{
			code: codes.Budget, budget: "processes", profile: "limits.processes = 4", command: "probe breed 5",
			docker: works("limits.processes = 8"), sandbox: works("limits.processes = 8"),
		},
		{
			code: codes.Budget, budget: "exec_time", profile: "limits.exec_time = " + limit, script: oversleep,
			execs:  1,
			docker: works("limits.exec_time ="), sandbox: works("limits.exec_time ="),
		},
		{
			code: codes.Idle, node: "sandbox.idle_time = " + limit, command: succeed, execs: 1,
			pause:  time.Duration(seconds) * 1200 * time.Millisecond,
			docker: cannot("it is the sandbox service's rule"), sandbox: works("idle_time ="),
		},
		{
			code: codes.Expired, docker: cannot("it is the sandbox service's rule"),
			sandbox: says("longer timeout").inPolicy(isLasting, attempting(policy.Attempt{Code: codes.Expired})),
		},
		{
			code: codes.Budget, budget: "scratch", profile: "limits.scratch = '2MiB'",
			command: "probe fill buffered /tmp/file 3",
			docker:  works("limits.scratch =").inPolicy(unseen, scratch),
			sandbox: works("limits.scratch =").inPolicy(unseen, scratch),
		},
	}
}
