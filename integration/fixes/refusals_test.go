package fixes

import (
	"errors"
	"hardened/integration/internal/rig"
	"hardened/internal/codes"
	"hardened/policy"
	"hardened/sandbox/client"

	"github.com/opencontainers/runtime-spec/specs-go"
)

const (
	succeed         = "probe sleep 0"
	needsAnnotation = "old releases of Docker pass no annotations, so a pod stands in"
	noField         = "a sandbox's request has no field for it"
)

var refusals = []row{
	{
		code: codes.Privileged, flags: "--privileged", command: succeed,
		docker: never("--privileged"), sandbox: cannot(noField),
	},
	{
		code: codes.Capability, flags: "--cap-add SYS_PTRACE", command: succeed,
		docker: works(`[[exceptions.docker-capability."image:probe"]]`), sandbox: cannot(noField),
		manifest: []string{"securityContext.capabilities.add: [SYS_PTRACE]"}, pod: works(`"namespace:shop"`),
	},
	{
		code: codes.Capability, variant: "forbidden", flags: "--cap-add SYS_MODULE", command: succeed,
		docker: never("CAP_SYS_MODULE"),
	},
	{
		code: codes.Device, flags: "--device /dev/kmsg:/dev/other", script: "test -c /dev/other && echo ok",
		docker: works(`permit.devices = ["/dev/kmsg"]`), sandbox: cannot(noField),
	},
	{
		code: codes.Mount, flags: "--volume " + serviceSocket + ":/socket", script: "test -S /socket && echo ok",
		docker: works(serviceSocket), sandbox: cannot(noField),
	},
	{
		code: codes.Mount, variant: "own", flags: "--volume " + keyFile + ":/key:ro", command: succeed,
		docker: never("hardened's own files"),
	},
	{
		code: codes.Volume, profile: "filesystem.mode = 'blocked'", flags: "--volume " + dataFolder + ":/data",
		command: succeed,
		docker:  works("temp_only"),
	},
	{
		code: codes.Volume, variant: "part", profile: "filesystem = { mode = 'temp_only', writable = ['/data/out'] }",
		flags: "--volume " + dataFolder + ":/data", script: "mkdir -p /data/out && echo ok",
		docker: works(`["/data"]`),
	},
	{
		code: codes.Volume, variant: "scope", command: succeed,
		profile: "tools.a = { programs = ['/bin/probe'], writable = ['/absent'] }",
		docker:  says("must have it from the start"), sandbox: says("must have it from the start"),
	},
	{
		code: codes.HostNamespace, flags: "--uts host", command: succeed,
		docker: works("--uts host"), sandbox: cannot(noField),
		manifest: []string{"hostIPC: true"}, pod: works("hostIPC: true"),
	},
	{
		code: codes.HostNamespace, variant: "several", profile: "ceilings.memory = '600MiB'", command: succeed,
		flags:  "--uts host --cap-add SYS_NICE --device /dev/kmsg --memory 700m --volume " + serviceSocket + ":/socket",
		docker: works("that also permits the capability CAP_SYS_NICE"),
	},
	{
		code: codes.UserNamespace, profile: "require.user_namespace = true", command: succeed,
		docker: works("userns-remap"), sandbox: cannot("every sandbox has a user namespace"),
		pod: works("hostUsers: false"),
	},
	{
		code: codes.UserNamespace, variant: "sudo", profile: "permit.new_privileges = true", command: succeed,
		docker: works(`user_namespace = "private"`),
	},
	{
		code: codes.PrivateUsers, profile: "extends = 'workspace'\npermit.host_namespaces = ['pid']",
		flags: "--pid host", command: succeed,
		docker: works("permit.new_privileges = false"), sandbox: cannot("every sandbox has a user namespace"),
	},
	{
		code: codes.NoIDs, profile: "user_namespace = 'private'", command: succeed, subIDs: "hardened:100000:1\n",
		docker: says("/etc/subuid"), sandbox: cannot("every sandbox has a user namespace"),
	},
	{
		code: codes.NewPrivileges, profile: "extends = 'workspace'\nprograms = ['/bin/**']", command: succeed,
		docker: works("list neither"), sandbox: works("list neither"),
	},
	{
		code: codes.Ceiling, profile: "ceilings.memory = '600MiB'", flags: "--memory 700m", command: succeed,
		docker: works(`ceilings.memory = "700MiB"`),
	},
	{
		code: codes.Ceiling, profile: "ceilings.memory = '600MiB'", language: "limits.memory = '700MiB'",
		script:  succeed,
		sandbox: works(`ceilings.memory = "700MiB"`),
	},
	{
		code: codes.Uncapped, flags: "--ulimit rtprio=5", command: succeed,
		docker: never("real-time"), sandbox: cannot(noField),
	},
	{
		code:    codes.Descriptor,
		docker:  never("a folder").inPolicy("Docker passes only pipes", passFolder),
		sandbox: cannot("the service passes only pipes"),
	},
	{
		code: codes.Terminal, profile: "limits.output = '1MiB'", flags: "--tty", command: succeed,
		docker: says("--interactive works"), sandbox: cannot(noField),
	},
	{
		code: codes.PlainSecret, profile: "require.no_plain_secrets = true", flags: "--env DB_PASSWORD=word",
		command: succeed,
		docker:  works("permit.variables"),
	},
	{
		code: codes.PlainSecret, profile: "require.no_plain_secrets = true", env: []string{"DB_PASSWORD=word"},
		command: succeed, execs: 1,
		sandbox: works("permit.variables"),
	},
	{
		code: codes.MayRequest, isOnline: true, command: "probe connect tcp www.example:7",
		manifest: []string{`the annotation hardened.network.allow: "other.example,www.example:7"`},
		docker:   cannot(needsAnnotation), sandbox: cannot(noField), pod: works(`["other.example", "www.example:7"]`),
	},
	{
		code: codes.MayRequest, variant: "mode", profile: "network.mode = 'blocked'", isOnline: true,
		manifest: []string{`the annotation hardened.network.allow: "www.example:7"`},
		command:  "probe connect tcp www.example:7",
		pod:      works("allowlist"),
	},
	{
		code: codes.Profile, isUnselectable: true, command: succeed,
		docker: works("selectable = true"), sandbox: works("under [sandbox] in /etc/hardened/conf.d/"),
		pod: works(`"namespace:shop"`),
	},
	{
		code: codes.ConfigMistake, profile: "limits.memroy = '1GiB'", command: succeed,
		docker: says("00-rows.toml:"), sandbox: says("00-rows.toml:"),
	},
	{
		code: codes.Isolation, profile: "isolation = 'gvisor'\nprograms = ['/bin/**']", command: succeed,
		docker: works("namespaces"), sandbox: works("namespaces"),
	},
	{
		code: codes.NoScope, profile: "tools.other.programs = ['/bin/fetch']", command: succeed, execs: 1,
		docker: works("tools.probe.programs"), sandbox: works("tools.probe.programs"),
	},
	{
		code: codes.Arguments, profile: "tools.a = { programs = ['/bin/probe'], arguments = [{ one_of = ['wait'] }] }",
		command: succeed, execs: 1,
		docker: says("change arguments under"), sandbox: says("change arguments under"),
	},
	{
		code: codes.EarlyExec, profile: "limits.execs = 1",
		docker:  says("start it first").inPolicy("Docker sends no exec before the start", execEarly),
		sandbox: cannot("the service starts a sandbox before it returns it"),
	},
	{
		code: codes.Loosening, asked: client.Confinement{MemoryBytes: 600 << 20}, command: succeed,
		docker: cannot("it is the sandbox service's rule"), sandbox: works(`limits.memory = "600MiB"`),
	},
	{
		code: codes.Loosening, variant: "mode", profile: "filesystem.mode = 'read_only'",
		asked: client.Confinement{Filesystem: policy.FilesystemTempOnly}, script: "touch /tmp/file && echo ok",
		sandbox: works("temp_only"),
	},
	{
		code: codes.Loosening, variant: "language", profile: "limits.wall_time = '2m'",
		language: "limits.wall_time = '1m'", asked: client.Confinement{WallMS: 180_000}, script: succeed,
		sandbox: works("[sandbox.languages.sandbox-loosening-language.limits]"),
	},
	{
		code: codes.Invalid, manifest: []string{`the annotation hardened.limits.memroy: "1g"`}, command: succeed,
		docker: cannot(needsAnnotation), sandbox: cannot("the service answers 400 before policy is asked"),
		pod: says(`the nearest is "memory"`),
	},
	{
		code:    codes.Node,
		docker:  says("swapaccount=1").inPolicy(fitNode, planWithUncappedSwap),
		sandbox: says("swapaccount=1").inPolicy(fitNode, planWithUncappedSwap),
	},
	{
		code: codes.Failed, command: "missing",
		docker: says("executable file not found"), sandbox: cannot("a missing program is the command's exit code 127"),
	},
}

const fitNode = "a node that can run these tests lacks nothing"

func refused(err error) finding {
	refusal, ok := errors.AsType[*policy.Refusal](err)
	if !ok {
		return finding{}
	}
	return finding{refusal.Code, refusal.Fix, refusal.Error()}
}

func passFolder(p *policy.Profile) finding {
	folder := policy.Descriptor{Number: 3, IsDirectory: true}
	_, _, err := policy.Terms{Profile: p}.Exec(&specs.Process{}, []policy.Descriptor{folder}, testNode)
	return refused(err)
}

func execEarly(p *policy.Profile) finding {
	return refused(policy.Terms{Profile: p, Limits: p.Limits}.CheckEarlyExec())
}

func planWithUncappedSwap(p *policy.Profile) finding {
	const root = "/srv/root"
	node := testNode
	node.NoSwapAccounting = true
	node.Size.Swap = 1 << 30
	paths := map[string]policy.HostPath{root: {Resolved: root}}
	_, err := p.Plan(policy.Request{Spec: rig.NewSpec(root, "true"), Paths: paths}, node)
	return refused(err)
}
