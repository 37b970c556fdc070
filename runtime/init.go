package runtime

import (
	"fmt"
	"hardened/internal/plaintext"
	"hardened/runtime/internal/allowlist"
	"hardened/runtime/internal/driver"
	"hardened/runtime/internal/libct"
	"os"
	goruntime "runtime"

	_ "github.com/opencontainers/runc/libcontainer/nsenter" // enters the namespaces before Go starts its threads
)

// Init returns at once, unless this process is a copy that the runtime has started inside a container.
// That one goes on to become the workload, or to supervise it. Call it from an init function.
func Init() {
	if len(os.Args) < 2 {
		return
	}
	switch os.Args[1] {
	case libct.InitCommand:
		becomeWorkload(libct.Init, 255)
	case allowlist.StageCommand:
		becomeWorkload(allowlist.RunStage, 126)
	default:
		driver.Init()
	}
}

// becomeWorkload runs a function that ends in execve, and exits with a code if it fails.
func becomeWorkload(run func() error, failureCode int) {
	goruntime.LockOSThread() // a filter or a ruleset binds one thread: the one that will call execve
	fmt.Fprintln(os.Stderr, "hardened:", plaintext.Line(run().Error()))
	os.Exit(failureCode)
}
