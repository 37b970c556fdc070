package output

import (
	"hardened/sandbox/internal/explain"
	"io"
	"strings"
)

// longestCrash is more than the crash handler ever prints.
const longestCrash = 2 << 10

// CrashFilter takes the crash handler's line out of stderr as that goes by.
type CrashFilter struct {
	Rest io.Writer

	held  string
	crash *explain.Crash
}

// Write holds back whatever may yet turn out to be that line.
func (f *CrashFilter) Write(chunk []byte) (int, error) {
	text := f.held + string(chunk)
	at := strings.LastIndexByte(text, explain.CrashMark[0])
	if at < 0 || !couldGrowIntoCrash(text[at:]) {
		at = len(text)
	}
	f.held = text[at:]
	f.pass(text[:at])
	return len(chunk), nil
}

func couldGrowIntoCrash(text string) bool {
	markSoFar := explain.CrashMark[:min(len(text), len(explain.CrashMark))]
	return strings.HasPrefix(text, markSoFar) && len(text) < longestCrash && !strings.Contains(text, "\n")
}

func (f *CrashFilter) pass(text string) {
	text, crash := explain.CutCrash(text)
	if crash != nil {
		f.crash = crash
	}
	_, _ = io.WriteString(f.Rest, text)
}

// Finish passes on what was held back. The crash is nil if there was none.
func (f *CrashFilter) Finish() *explain.Crash {
	f.pass(f.held)
	f.held = ""
	return f.crash
}
