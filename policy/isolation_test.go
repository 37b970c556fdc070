package policy

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func planUnder(t *testing.T, isolation Isolation, keys string, change func(*Request)) (*Plan, error) {
	t.Helper()
	request := ordinaryRequest()
	change(&request)
	return parse(t, "[profiles.default]\nisolation = '"+string(isolation)+"'\n"+keys).profiles["default"].Plan(
		request,
		testNode,
	)
}

func checkOnlyGvisorRefuses(t *testing.T, what, keys string, change func(*Request)) {
	t.Helper()
	_, err := planUnder(t, IsolationGvisor, keys, change)
	if refusal, ok := errors.AsType[*Refusal](
		err,
	); !ok || !strings.HasPrefix(refusal.What, what) ||
		!strings.Contains(refusal.Hint, `isolation = "namespaces"`) {
		t.Errorf("%s: got %v", what, err)
	}
	if _, err := planUnder(t, IsolationNamespaces, keys, change); err != nil {
		t.Errorf("%s, under namespaces: %v", what, err)
	}
}

func TestGvisorRefusesTheKeysThatItCannotEnforce(t *testing.T) {
	for key, line := range map[string]string{
		"programs": "programs = []", "tools": "tools.t.programs = ['/a']", "learn": "learn = true",
		"baseline": "baseline = '/a'", "syscalls": "syscalls = []",
		"limits.processes": "limits.processes = 5", "limits.exec_time": "limits.exec_time = '1s'",
		"limits.tasks below":  "limits.tasks = 127",
		"limits.memory below": "limits.memory = '47MiB'", "require.one_program": "require.one_program = true",
		"filesystem.on_write":    "filesystem = { mode = 'read_only', on_write = 'kill' }",
		"permit.devices":         "permit.devices = ['/dev/fuse']",
		"permit.host_namespaces": "permit.host_namespaces = ['pid']",
		"CAP_SYS_ADMIN":          "permit.capabilities = ['SYS_ADMIN']",
		"CAP_NET_ADMIN":          "permit.capabilities = ['NET_ADMIN']",
		"CAP_NET_RAW":            "permit.capabilities = ['NET_RAW']",
	} {
		checkOnlyGvisorRefuses(t, key, line, func(*Request) {})
	}
}

func TestGvisorRefusesTheRequestsThatItCannotHonour(t *testing.T) {
	for what, change := range map[string]func(*Request){
		"limits.processes": func(r *Request) { r.Spec.Annotations["hardened.limits.processes"] = "5" },
		"limits.tasks below": func(r *Request) {
			r.Spec.Linux.Resources.Pids = &specs.LinuxPids{Limit: new(int64(20))}
		},
		"a user namespace": func(r *Request) {
			r.Spec.Linux.Namespaces = append(r.Spec.Linux.Namespaces, specs.LinuxNamespace{Type: "user"})
		},
		"a shared pid namespace": func(r *Request) { r.Spec.Linux.Namespaces[2].Path = "/proc/7/ns/pid" },
		"the sysctl":             func(r *Request) { r.Spec.Linux.Sysctl = map[string]string{"kernel.shmmax": "1"} },
		"a startContainer hook":  func(r *Request) { r.Spec.Hooks = &specs.Hooks{StartContainer: []specs.Hook{{}}} },
		"a container without":    func(r *Request) { r.Spec.Mounts = nil },
		"the further descriptor": func(r *Request) { r.Descriptors = []Descriptor{{Number: 3}} },
		"an SELinux label":       func(r *Request) { r.Spec.Process.SelinuxLabel = "container_t" },
		"the AppArmor profile":   func(r *Request) { r.Spec.Process.ApparmorProfile = "mine" },
	} {
		checkOnlyGvisorRefuses(t, what, "", change)
	}
}

func TestARequestDoesNotChangeTheFiltersThatConfineGvisor(t *testing.T) {
	plain, err := planUnder(t, IsolationGvisor, "", func(*Request) {})
	if err != nil {
		t.Fatal(err)
	}
	own, err := planUnder(t, IsolationGvisor, "permit.syscalls = ['bpf']", func(r *Request) {
		r.Spec.Process.ApparmorProfile = "docker-default"
		r.Spec.Linux.Seccomp = &specs.LinuxSeccomp{
			DefaultAction: specs.ActAllow,
			Syscalls:      []specs.LinuxSyscall{{Names: []string{"sync"}, Action: specs.ActErrno}},
		}
	})
	switch {
	case err != nil:
		t.Fatal(err)
	case !reflect.DeepEqual(plain.EarlyFilter, own.EarlyFilter) ||
		!reflect.DeepEqual(plain.Spec.Linux.Seccomp, own.Spec.Linux.Seccomp):
		t.Error("the host's filters differ")
	case reflect.DeepEqual(plain.GuestFilter, own.GuestFilter):
		t.Error("the guest's filter ignores the request's")
	case own.Spec.Process.ApparmorProfile != "" ||
		!slices.ContainsFunc(own.Changes, func(c Change) bool { return strings.Contains(c.What, "docker-default") }):
		t.Errorf("the engine's AppArmor profile was not trimmed on record: %v", own.Changes)
	}
}

func TestAnUnknownIsolationIsRefusedByName(t *testing.T) {
	profile := *parse(t, "").profiles["default"]
	profile.Isolation = "kata"
	_, planErr := profile.Plan(ordinaryRequest(), testNode)
	_, _, execErr := Terms{Profile: &profile}.Exec(ordinaryRequest().Spec.Process, nil, testNode)
	for _, err := range []error{planErr, execErr, profile.CheckIsolation()} {
		if refusal, ok := errors.AsType[*Refusal](err); !ok || !strings.Contains(refusal.Why, `"kata"`) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAgentGvisorIsAgentOnAnotherKernel(t *testing.T) {
	profiles := parse(t, "").profiles
	want := *profiles["agent"]
	want.Name, want.Isolation, want.Limits.Tasks = "agent-gvisor", IsolationGvisor, 4096
	if got := profiles["agent-gvisor"]; !reflect.DeepEqual(*got, want) || got.CheckIsolation() != nil {
		t.Errorf("got %+v", got)
	}
	if _, err := ParseConfig(
		"config.toml",
		[]byte("profiles.default.isolation = 'gvsior'"),
		testNode,
	); err == nil ||
		!strings.Contains(err.Error(), `the nearest is "gvisor"`) {
		t.Errorf("a misspelt isolation: %v", err)
	}
}
