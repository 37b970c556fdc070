package front

import (
	"context"
	"encoding/json"
	"errors"
	"hardened/internal/fdpass"
	"hardened/internal/heap"
	"hardened/internal/layout"
	"hardened/internal/node/confine"
	"hardened/sandbox/internal/frontapi"
	"hardened/sandbox/internal/spool"
	"mime"
	"net"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"golang.org/x/sys/unix"
)

// calls are those that the front makes besides Go's own. None opens a file, makes a connection or runs a program.
var calls = []string{
	"accept4", "shutdown", "getsockname", "getpeername", "getsockopt", "setsockopt", "socketpair", "pipe2", "splice",
	// For the spool.
	"pread64", "pwrite64", "fstatfs",
	// For the threads that the C library makes.
	"mprotect", "brk", "rseq", "set_robust_list", "clock_nanosleep", "sched_getaffinity",
}

// Process is the front, from within.
type Process struct {
	Listeners []net.Listener
	Root      frontapi.Root
	control   *net.UnixConn
}

// Enter reads the job's settings, and gives up root.
func Enter(settings any) (*Process, error) {
	runtime.LockOSThread() // the signal at the parent's death is set on one thread, which must stay
	job := brief{Settings: settings}
	if err := json.NewDecoder(os.Stdin).Decode(&job); err != nil {
		return nil, errors.New("only `hardened sandbox serve` starts a front")
	}
	control, err := fdpass.UnixConn(controlFD)
	if err != nil {
		return nil, err
	}
	client := frontapi.Client{Control: control}
	p := &Process{Root: client.Root(), control: control}
	for i := range job.Listeners {
		file := os.NewFile(uintptr(controlFD+1+i), "listener")
		listener, err := net.FileListener(file)
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		p.Listeners = append(p.Listeners, listener)
	}
	spool.Create = client.SpoolFile
	heap.Bound()
	// A service manager signals every process, and root decides when this one stops.
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	readTables()
	if err := giveUpRoot(); err != nil {
		return nil, err
	}
	_, err = control.Write([]byte{0})
	return p, err
}

// readTables has the standard library read now what it would look for later.
func readTables() {
	mime.TypeByExtension(".html")
	_ = time.Local.String()
}

func giveUpRoot() error {
	if err := errors.Join(
		confine.Become(layout.FrontID),
		unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0), // which a change of user clears
	); err != nil {
		return err
	}
	// With this flag, a socket of the node's network could be made to connect somewhere.
	noFastOpen := seccomp.ArgumentConditions{{Argument: 2, Operation: seccomp.BitsNotSet, Value: unix.MSG_FASTOPEN}}
	allowed := confine.Allow(calls...)
	hasOwnRule := func(name string) bool { return name == "sendmsg" || name == "clone3" }
	allowed.Names = slices.DeleteFunc(allowed.Names, hasOwnRule)
	allowed.NamesWithCondtions = slices.Insert(allowed.NamesWithCondtions, 0,
		seccomp.NameWithConditions{Name: "sendmsg", Conditions: noFastOpen})
	// The C library then falls back on clone, whose flags a filter can see.
	return confine.LoadFilter(confine.Absent("clone3"), allowed)
}

// Life returns a context that ends when root says to stop. If root has died, this process exits at once.
func (p *Process) Life() context.Context {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer os.Exit(1)
		for {
			if _, err := p.control.Read(make([]byte, 1)); err != nil {
				return
			}
			stop()
		}
	}()
	return ctx
}
