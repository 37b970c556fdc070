package integration

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"testing"
)

func TestOtherABIsEndOnlyTheirProcess(t *testing.T) {
	const x32Getpid = "call 0x40000027"
	for _, args := range []string{"int80", x32Getpid} {
		check.OK(t, control(t, probe(args)))
		result, id := run(t, shell("probe "+args+"; echo $?"))
		check.Prints(t, result, "159")
		check.Equal(t, "count", denial(t, check.Verdict(t, id, record.Exited), "32-bit").Count, 1)
	}
}
