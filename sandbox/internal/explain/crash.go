package explain

import (
	_ "embed" // for CrashHandler
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

// CrashHandler is a file to compile into a C or C++ submission, as either language, with CrashFlags.
// When the program crashes, it prints the line that CutCrash reads.
//
//go:embed handler/crash.c
var CrashHandler string

// CrashHandlerName is a name for that file, which no submission is likely to have.
const CrashHandlerName = "hardened_crash.c"

// CrashFlags make gcc, g++ or clang keep a small table of lines, in the one form that is read here.
const CrashFlags = "-g1 -gdwarf-5 -gz=none"

// CrashMark begins the handler's line, which may follow an unfinished line of the program's.
const CrashMark = "\x1ehardened-crash"

// crashLine has room for three numbers and the handler's MAX_FRAMES.
var crashLine = regexp.MustCompile(`^(?: [0-9a-f]{1,16}){2,51}\n?`)

// Crash is what the handler saw.
type Crash struct {
	signal          syscall.Signal
	address         uint64
	isStackOverflow bool
	// frames are offsets from the start of the program in memory, from the innermost.
	frames []uint64
}

// CutCrash takes the handler's line out of stderr. The crash is nil if there is none.
func CutCrash(stderr string) (string, *Crash) {
	start := strings.LastIndex(stderr, CrashMark)
	if start < 0 {
		return stderr, nil
	}
	rest := stderr[start+len(CrashMark):]
	line := crashLine.FindString(rest)
	if line == "" {
		return stderr, nil
	}
	var numbers []uint64
	for word := range strings.FieldsSeq(line) {
		number, _ := strconv.ParseUint(word, 16, 64) // the pattern admits no other
		numbers = append(numbers, number)
	}
	crash := &Crash{signal: syscall.Signal(numbers[0] & 0x7f), address: numbers[1]}
	if len(numbers) > 2 {
		crash.isStackOverflow = numbers[2] == 1
		crash.frames = numbers[3:]
	}
	return stderr[:start] + rest[len(line):], crash
}
