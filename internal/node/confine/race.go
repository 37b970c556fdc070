//go:build race

package confine

// A program with the race detector is never shipped. It makes its threads through the C library.
func init() {
	runtimeCalls = append(runtimeCalls, "clone3", "mprotect", "brk", "rseq", "set_robust_list", "clock_nanosleep")
}
