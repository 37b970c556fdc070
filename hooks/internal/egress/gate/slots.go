package gate

import "time"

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
