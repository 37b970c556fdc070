package sandboxapi

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/served"
	"os"
	"strings"
	"testing"
)

const inputMiB = 15

var countInput = object{"command": []string{"wc", "-c"}, "stdin": strings.Repeat("x", inputMiB<<20)}

// memoryMiB adds up a line of the status of the service and of its front. They share their program's pages.
func memoryMiB(t *testing.T, name string) int {
	t.Helper()
	read := func(proc, name string) (size int) {
		_, line, _ := strings.Cut(readProc(t, proc, "status"), name+":")
		check.Must(fmt.Sscan(line, &size))(t)
		return size
	}
	root, front := serviceProc(t), frontProc(t)
	return (read(root, name) + read(front, name) - min(read(root, "RssFile"), read(front, "RssFile"))) >> 10
}

// checkMemory holds the service's peak during some work to the bound that the docs state, and sees it fall again.
func checkMemory(t *testing.T, heldMiB int, work func()) {
	t.Helper()
	const resetPeak = "5"
	check.NoError(t, os.WriteFile(serviceProc(t)+"/clear_refs", []byte(resetPeak), 0))
	check.NoError(t, os.WriteFile(frontProc(t)+"/clear_refs", []byte(resetPeak), 0))
	work()
	peak, bound := memoryMiB(t, "VmHWM"), heldMiB*5/4+300
	t.Logf("with %d MiB held, the peak was %d MiB", heldMiB, peak)
	if peak > bound {
		t.Fatalf("that is more than %d MiB", bound)
	}
	check.Eventually(t, "true", func() string { return fmt.Sprint(memoryMiB(t, "VmRSS") < 150) })
}

func checkMemoryOfQueuedRuns(t *testing.T, p protocol, count int) {
	t.Helper()
	check.NodeConfig(t, strings.Replace(config, "queue = 0", fmt.Sprint("queue = ", count), 1))
	checkMemory(t, count*inputMiB, func() {
		leave := takeEverySlot(t)
		replies := fillQueue(t.Context(), t, p, count, p.request(t, served.Operator, "", countInput))
		leave()
		for range count {
			check.Equal(t, "the count", (<-replies).isAccepted(t).Stdout, fmt.Sprintln(inputMiB<<20))
		}
	})
}

func TestMemoryStaysNearTheSizeOfTheInput(t *testing.T) { checkMemoryOfQueuedRuns(t, plain, 16) }
