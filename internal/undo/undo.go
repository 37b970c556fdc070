// Package undo rolls back a job that fails halfway.
package undo

import (
	"io"
	"slices"
)

// Stack holds the steps that undo what has been done so far. The zero value is ready.
type Stack []func()

// Push adds a step. Call it on the line after the thing is made.
func (s *Stack) Push(step func()) { *s = append(*s, step) }

// PushClose adds a step that closes each of some files.
func (s *Stack) PushClose(files ...io.Closer) {
	for _, file := range files {
		s.Push(func() { _ = file.Close() })
	}
}

// Run takes the steps, the newest first, and forgets them.
func (s *Stack) Run() {
	for _, step := range slices.Backward(*s) {
		step()
	}
	*s = nil
}

// RunIfFailed is for a defer, with the address of the function's error.
func (s *Stack) RunIfFailed(err *error) {
	if *err != nil {
		s.Run()
	}
}
