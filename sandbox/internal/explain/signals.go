package explain

import (
	"cmp"
	"math"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	unknownAddress = math.MaxUint64
	// nullPage holds the fields and elements of a null pointer. Nothing is ever mapped there.
	nullPage = 64 << 10
)

type signalWords struct{ cause, advice string }

var trap = signalWords{
	"it reached code that must never run",
	"Look for a function that ends without returning its value, a division by zero, or a null pointer.",
}

var signals = map[syscall.Signal]signalWords{
	syscall.SIGSEGV: {
		"it used memory that is not its own",
		"Look for an index outside its array, a pointer that is null, unset or freed, or a recursion that never ends.",
	},
	syscall.SIGBUS: {
		"it used memory that is not there", "Look for a pointer that was never set, or an index far outside its array.",
	},
	syscall.SIGFPE: {
		"it divided an integer by zero, or a division overflowed", "Check the right side of each / and %.",
	},
	syscall.SIGABRT: {
		"it aborted itself", "Look for a call of abort, or a failed check in a library. Standard error may say which.",
	},
	syscall.SIGPIPE: {
		"it wrote to a pipe that nobody was reading", "Check that the other end stays open for as long as you write.",
	},
	syscall.SIGXFSZ: {"it wrote a file that is too large", "Look for a loop that writes and never ends."},
	syscall.SIGILL:  trap,
	syscall.SIGTRAP: trap,
}

func (c *Crash) describe() (cause, advice string) {
	words := cmp.Or(signals[c.signal], signalWords{cause: "it was sent a signal"})
	switch {
	case c.isStackOverflow:
		words = signalWords{
			"its stack overflowed",
			"Check that each recursion reaches a case that ends it. Make a huge local array global, or allocate it.",
		}
	case c.signal == syscall.SIGSEGV && c.address < nullPage:
		words = signalWords{
			"it used a null pointer",
			"Make sure that the pointer points to something before you use it. Indexing an empty vector does this too.",
		}
	}
	return words.cause + " (" + cmp.Or(unix.SignalName(c.signal), c.signal.String()) + ")", words.advice
}
