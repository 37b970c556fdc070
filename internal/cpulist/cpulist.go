// Package cpulist reads the kernel's lists of CPUs, such as "0-3,8".
package cpulist

import (
	"cmp"
	"strconv"
	"strings"
)

// mostCPUs is what a kernel can be built for.
const mostCPUs = 8192

// Count returns how many CPUs a list has, or zero if the text is not a list.
func Count(list string) int64 {
	var isListed [mostCPUs]bool
	count := int64(0)
	for span := range strings.SplitSeq(list, ",") {
		from, to, _ := strings.Cut(strings.TrimSpace(span), "-")
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(cmp.Or(to, from))
		if firstErr != nil || lastErr != nil || last >= mostCPUs {
			return 0
		}
		for cpu := first; cpu <= last; cpu++ {
			if !isListed[cpu] {
				isListed[cpu] = true
				count++
			}
		}
	}
	return count
}
