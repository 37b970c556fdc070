package gate

import (
	"fmt"
	"time"
)

// slots bounds how many of something there are at once.
type slots chan struct{}

func (s slots) take() bool {
	select {
	case s <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s slots) takeWithin(timeout time.Duration) bool {
	select {
	case s <- struct{}{}:
		return true
	case <-time.After(timeout):
		return false
	}
}

func (s slots) release() { <-s }

func (s slots) limit(things string) string { return fmt.Sprintf("%d %s at once", cap(s), things) }
