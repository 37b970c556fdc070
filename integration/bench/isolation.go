package main

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"
)

const isolationConfig = `selectable = ["namespaces", "gvisor"]
profiles.namespaces.isolation = "namespaces"
profiles.gvisor.isolation = "gvisor"`

// isolationWork is small, since gVisor's ptrace platform is slow at just these things. It is timed inside the container.
var isolationWork = []struct{ title, prepare, script string }{
	{"counting to 100,000 in a shell, with no system call", "", "for ((i = 0; i < 100000; i++)); do :; done"},
	{"20,000 one-byte reads and writes", "", "dd if=/dev/zero of=/dev/null bs=1 count=10000"},
	{"a start of Python that imports json", "", "python3 -c 'import json'"},
	{"a compile of one C file", `printf '#include <stdio.h>\nint main() { return puts("hello"); }\n' >a.c`, "gcc -O2 a.c"},
	{"2,000 requests to Redis", `redis-server --daemonize yes --save ""; until redis-cli ping; do sleep 0.1; done`, "redis-benchmark -q -t set -n 2000"},
}

// benchIsolation measures the costs in docs/isolation.md.
func benchIsolation(root string, rounds int) error {
	dir, err := os.MkdirTemp("", "isolation")
	config := filepath.Join(dir, "config.toml")
	if err = errors.Join(err, os.WriteFile(config, []byte(isolationConfig), 0o644)); err != nil {
		return err
	}
	var both []runtime
	for _, name := range []string{"namespaces", "gvisor"} {
		both = append(both, runtime{name, rig.Hardened, []string{"--config", config, "--profile", name}})
	}
	for _, measure := range []func(string, []runtime, int) error{benchIsolatedStart, benchIsolatedIdle, benchIsolatedKill, benchIsolatedWork} {
		if err := measure(root, both, max(rounds/5, 1)); err != nil {
			return err
		}
	}
	return nil
}

func benchIsolatedStart(root string, both []runtime, rounds int) error {
	bundle, err := equalBundle(root, "/bin/true")
	if err != nil {
		return err
	}
	return startRace("run of /bin/true from a bundle", bundle, append(both, runtime{"runsc alone", gVisor.program, gVisor.flags})...).hold(rounds)
}

func benchIsolatedIdle(root string, both []runtime, rounds int) error {
	bundle, err := equalBundle(root, "sleep", "3600")
	if err != nil {
		return err
	}
	fmt.Println("\nan idle container")
	execs := race{title: "exec of /bin/true"}
	for _, each := range both {
		ids, remove, err := each.keep(bundle, 1)
		defer remove()
		if err != nil {
			return err
		}
		time.Sleep(time.Second)
		var pids []int
		if err := json.Unmarshal([]byte(rig.Run(rig.Hardened, "ps", "--format", "json", ids[0]).Stdout), &pids); err != nil {
			return err
		}
		memory, tasks := 0.0, 0
		for _, pid := range pids {
			threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
			memory, tasks = memory+memoryOf(strconv.Itoa(pid), "Pss_Anon:", "Pss_Shmem:"), tasks+len(threads)
		}
		fmt.Printf("  %-32s %.1f MiB that no file backs, %d tasks\n", each.name, memory, tasks)
		execs.runners = append(execs.runners, &runner{name: each.name, run: func(string) (time.Duration, error) {
			return timed(rig.Hardened, "exec", ids[0], "/bin/true")
		}})
	}
	return execs.hold(rounds)
}

func benchIsolatedKill(root string, both []runtime, rounds int) error {
	shared, dirErr := os.MkdirTemp("", "shared")
	spec, file := rig.NewSpec(root, "probe", "race", "/root/times"), filepath.Join(shared, "times")
	spec.Mounts = append(spec.Mounts, specs.Mount{Source: shared, Destination: "/root", Options: []string{"bind"}})
	bundle, err := rig.WriteBundle(spec)
	if err = errors.Join(dirErr, err); err != nil {
		return err
	}
	kills := race{title: "from a fatal call to the last sign of life in the container"}
	for _, each := range both {
		kills.runners = append(kills.runners, &runner{name: each.name, run: func(id string) (time.Duration, error) {
			if err := os.WriteFile(file, make([]byte, 16), 0o644); err != nil {
				return 0, err
			}
			_, ending := each.run(bundle, id)
			times, err := os.ReadFile(file)
			if err != nil || !strings.Contains(fmt.Sprint(ending), "called init_module") {
				return 0, errors.Join(errors.New("it was not killed"), ending, err)
			}
			return max(time.Duration(binary.NativeEndian.Uint64(times[8:])-binary.NativeEndian.Uint64(times)), time.Microsecond), nil
		}})
	}
	return kills.hold(rounds)
}

func benchIsolatedWork(_ string, both []runtime, rounds int) error {
	root, rootErr := filepath.EvalSymlinks(rig.Built("software/root"))
	bundle, err := equalBundle(root, "sleep", "3600")
	if err = errors.Join(rootErr, err); err != nil {
		return err
	}
	for _, work := range isolationWork {
		r := race{title: work.title}
		for _, each := range both {
			r.runners = append(r.runners, &runner{name: each.name, run: func(string) (time.Duration, error) {
				return timeInside(each, bundle, work.prepare, work.script)
			}})
		}
		if err := r.hold(max(rounds/4, 1)); err != nil {
			return err
		}
	}
	return nil
}
