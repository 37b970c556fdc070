package driver

import (
	"errors"
	"hardened/internal/isolation"
	"hardened/policy"
	"hardened/runtime/internal/sealed"
	"io/fs"
	"net"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func TestEachIsolationHasADriverOfItsKind(t *testing.T) {
	for _, name := range append(isolation.Names(), "") {
		driver, err := For(policy.Isolation(name), Container{})
		guest, isGuest := driver.(guestKernel)
		if err != nil || isGuest != isolation.Of(name).Has(isolation.GuestKernel) {
			t.Errorf("%q: got %T, %v", name, driver, err)
		}
		if isGuest && guest.kernel.Name() != name {
			t.Errorf("the supervisor of %s would be started as %s", name, guest.kernel.Name())
		}
	}
}

func TestAnUnknownIsolationDoesNotGetTheHostsKernel(t *testing.T) {
	if driver, err := For("kata", Container{}); driver != nil || !strings.Contains(err.Error(), `"kata"`) {
		t.Errorf("got %T, %v", driver, err)
	}
}

func TestTheHostsKernelStartsTheWorkloadItself(t *testing.T) {
	driver, _ := For(policy.IsolationNamespaces, Container{})
	process := &specs.Process{Args: []string{"sh"}}
	first, firstErr := driver.First(&policy.Plan{Spec: &specs.Spec{Process: process}})
	exec, execErr := driver.Exec(process)
	want := Spawn{Process: process}
	err := errors.Join(firstErr, execErr)
	if err != nil || !reflect.DeepEqual([]Spawn{first, exec}, []Spawn{want, want}) {
		t.Errorf("got %+v and %+v, %v", first, exec, err)
	}
}

// guestDriver is that of a container that has the test's own mounts, and a supervisor that listens.
func guestDriver(t *testing.T) Driver {
	dir := t.TempDir()
	t.Chdir(dir)
	listener, err := net.Listen("unixpacket", "warden.sock") // where a supervisor of any release listens
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	inMounts := func(f func() error) error { return f() }
	driver, _ := For(policy.IsolationGvisor, Container{StateDir: dir, InMounts: inMounts})
	return driver
}

func TestAnExecOnAGuestKernelRunsNothingOfTheWorkloadsOnTheHost(t *testing.T) {
	asked := &specs.Process{
		Args: []string{"/bin/sh", "-c", "id"}, Cwd: "/", Env: []string{"GODEBUG=evil"}, Terminal: true,
		Capabilities: &specs.LinuxCapabilities{Effective: []string{"CAP_KILL"}},
	}
	spawn, err := guestDriver(t).Exec(asked)
	if err != nil {
		t.Fatal(err)
	}
	defer spawn.Close()
	proxy := spawn.Process
	if !slices.Equal(proxy.Args, []string{"self/exe", "gvisor", "visitor"}) || proxy.Cwd != "/proc" || !proxy.Terminal {
		t.Errorf("the proxy is %+v", proxy)
	}
	if slices.Contains(proxy.Env, "GODEBUG=evil") || len(proxy.Capabilities.Effective) > 0 || !proxy.NoNewPrivileges {
		t.Errorf("the proxy has the workload's variables or privileges: %+v", proxy)
	}
	var handed specs.Process
	if err := sealed.Read(spawn.Files[0], &handed); err != nil || !reflect.DeepEqual(&handed, asked) {
		t.Errorf("the supervisor is handed %+v, %v", handed, err)
	}
}

func TestAMissingProgramFailsOnAGuestKernelAsUnderRunc(t *testing.T) {
	_, err := guestDriver(t).Exec(&specs.Process{Args: []string{filepath.Join(t.TempDir(), "missing")}, Cwd: "/"})
	if !errors.Is(err, fs.ErrNotExist) || !strings.HasPrefix(err.Error(), "unable to start container process: exec: ") {
		t.Errorf("got %v", err)
	}
}
