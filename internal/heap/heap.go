// Package heap keeps the garbage of a process that holds large requests small.
package heap

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

const (
	// heapSlack is how much garbage is let stand, unless that is less than leastGCPercent of what is in use.
	heapSlack      = 32 << 20
	leastGCPercent = 10
	largeValue     = 8 << 20
	roomForCopies  = 128 << 20
	// heapRecheck is how soon a large heap is collected again, if the service has gone quiet.
	heapRecheck = 2 * time.Second
)

// isBound keeps Release from acting on a program that has not asked for that.
var isBound atomic.Bool

// Release is for when a value of that size has left several copies behind, which Go would return only slowly.
func Release(size int64) {
	if size >= largeValue && isBound.Load() {
		runtime.GC() // it takes two collections to empty the encoders' pools
		debug.FreeOSMemory()
	}
}

// Tighten has Go collect and return memory eagerly while a value of that size is encoded, by one caller at a time.
func Tighten(size int64) (relax func()) {
	if size < largeValue || !isBound.Load() {
		return func() {}
	}
	Release(size)
	held := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(held)
	earlier := debug.SetMemoryLimit(int64(held[0].Value.Uint64()-held[1].Value.Uint64()) + roomForCopies)
	return func() { debug.SetMemoryLimit(earlier) }
}

// Bound keeps the process's memory near what requests hold, where Go would let it grow to twice that.
// A fixed GOGC would slow the usual small heap. Large heaps are nearly all text, which is quick to collect.
func Bound() {
	isBound.Store(true)
	recheck := time.AfterFunc(heapRecheck, debug.FreeOSMemory)
	live, current := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, 100
	afterEachGC(func() {
		metrics.Read(live)
		percent := max(int(100*heapSlack/max(live[0].Value.Uint64(), heapSlack)), leastGCPercent)
		if percent == 100 && current == 100 {
			return
		}
		current = percent
		debug.SetGCPercent(percent)
		recheck.Reset(heapRecheck)
	})
}

func afterEachGC(function func()) {
	runtime.AddCleanup(new(*byte), func(struct{}) {
		function()
		afterEachGC(function)
	}, struct{}{})
}
