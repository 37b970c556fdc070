package main

import (
	"cmp"
	"fmt"
	"hardened/internal/plaintext"
	"hardened/sandbox"
	"io"
	"os"
	"strings"
	"unicode"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// screen shows a run to whoever started it.
// A file or a pipe gets the program's bytes, and a terminal gets them as text.
type screen struct {
	streams map[sandbox.Stream]io.Writer
	// isMidLine means that the program's last output did not end its line.
	isMidLine bool
}

func newScreen() *screen {
	streams := map[sandbox.Stream]io.Writer{sandbox.Stdout: safe(os.Stdout), sandbox.Stderr: safe(os.Stderr)}
	return &screen{streams: streams}
}

func safe(file *os.File) io.Writer {
	if !isTerminal(file) {
		return file
	}
	return transform.NewWriter(textWriter{file}, runes.ReplaceIllFormed())
}

func (s *screen) show(stream sandbox.Stream, chunk []byte) error {
	s.isMidLine = len(chunk) > 0 && chunk[len(chunk)-1] != '\n'
	_, err := s.streams[stream].Write(chunk)
	return err
}

// conclude says nothing of a run that was accepted.
func (s *screen) conclude(result sandbox.Result, file string) {
	if result.Outcome == sandbox.Accepted {
		return
	}
	if result.Outcome == sandbox.CompileError {
		_ = s.show(sandbox.Stderr, []byte(result.Stdout+result.Stderr))
	}
	if s.isMidLine {
		_ = s.show(sandbox.Stderr, []byte("\n"))
	}
	say := func(format string, args ...any) {
		_ = s.show(sandbox.Stderr, []byte(plaintext.Line(fmt.Sprintf(format, args...))+"\n"))
	}
	explanation := result.Explanation
	say("hardened: %s (%s): %s", result.Outcome, result.Verdict, explanation.Summary)
	for _, d := range explanation.Diagnostics {
		if d.Severity == "error" {
			say("  %s:%d: %s", file, d.Line, cmp.Or(strings.TrimSpace(d.Code), d.Message))
		}
	}
	for _, remark := range []string{explanation.Advice, explanation.TutorNote} {
		if remark != "" {
			say("  %s", remark)
		}
	}
	if result.AuditID != "" {
		say("  For the record, run: hardened why %.12s", result.AuditID)
	}
}

// textWriter takes whole characters. It escapes whatever a terminal would act on, but for line breaks and tabs.
type textWriter struct{ to io.Writer }

func (w textWriter) Write(chunk []byte) (int, error) {
	var text strings.Builder
	for _, r := range string(chunk) {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			text.WriteRune(r)
		} else {
			text.WriteString(plaintext.Line(string(r)))
		}
	}
	_, err := io.WriteString(w.to, text.String())
	return len(chunk), err
}
