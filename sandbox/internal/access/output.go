package access

import "hardened/sandbox"

// OutputSize counts the program's bytes in a result, beside which the rest is small.
func OutputSize(result sandbox.Result) int64 {
	size := len(result.Stdout) + len(result.Stderr)
	for _, c := range result.Cases {
		size += len(c.Stdout) + len(c.Stderr)
	}
	return int64(size)
}
