package main

import (
	"errors"
	"fmt"
	"hardened/integration/internal/rig"
	"path/filepath"
	"strconv"
	"time"
)

// workload runs in /tmp and is timed inside its container, so that the speed of exec does not count.
type workload struct{ title, prepare, script string }

var workloads = []workload{
	{"two million one-byte reads and writes", "", "dd if=/dev/zero of=/dev/null bs=1 count=1000000"},
	{"a walk of /usr that opens each header", "", "find /usr -size +0 -name '*.h' -exec cat {} +"},
	{
		"a compile of 20 C files", `for i in $(seq 20); do printf '#include <stdio.h>\nint f%d(int x) { return printf("%%d", x); }\n' $i >$i.c; done`,
		"gcc -O2 -shared -fPIC -o all.so *.c",
	},
	{"40,000 requests to Redis", `redis-server --daemonize yes --save ""; until redis-cli ping; do sleep 0.1; done`, "redis-benchmark -q -t set,get -n 20000"},
}

func benchWork(_ string, rounds int) error {
	root, rootErr := filepath.EvalSymlinks(rig.Built("software/root"))
	bundle, err := equalBundle(root, "sleep", "3600")
	if err = errors.Join(rootErr, err); err != nil {
		return err
	}
	for _, work := range workloads {
		r := race{title: work.title}
		// The second shows how far two equal containers differ by chance.
		for _, each := range []runtime{runc, {name: "runc again", program: runc.program}, hardened} {
			r.runners = append(r.runners, &runner{name: each.name, run: func(string) (time.Duration, error) {
				return timeInside(each, bundle, work.prepare, work.script)
			}})
		}
		if err := r.hold(max(rounds/5, 1)); err != nil {
			return err
		}
		r.judge("within 2%", 1.02)
	}
	return nil
}

// timeInside takes a new container each time, since one container's luck with memory lasts.
func timeInside(r runtime, bundle, prepare, script string) (time.Duration, error) {
	ids, remove, err := r.keep(bundle, 1)
	defer remove()
	result := rig.Run(r.program, "exec", "--cwd", "/tmp", ids[0], "bash", "-ec",
		fmt.Sprintf("{ :\n%s\n} >/dev/null 2>&1; start=${EPOCHREALTIME/.}; %s >/dev/null 2>&1; echo $((${EPOCHREALTIME/.} - start))", prepare, script))
	microseconds, parseErr := strconv.Atoi(result.Stdout)
	return time.Duration(microseconds) * time.Microsecond, errors.Join(err, result.Err(), parseErr)
}
