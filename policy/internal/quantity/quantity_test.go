package quantity

import (
	"hardened/internal/testutil/seeded"
	"math"
	"testing"
)

// What a refusal prints is what its reader will write into the config.
func FuzzQuantity(f *testing.F) {
	for _, seed := range []string{"512 MiB", "1.5g", "500m", "75%", "1h30m", "90 seconds", "1024", "0.333"} {
		f.Add(seed)
	}
	const whole = 1 << 34
	seeded.Fuzz(f, func(t *testing.T, text string) {
		for _, unit := range []Unit{Bytes, MilliCPUs, Milliseconds, Count} {
			value, err := unit.Parse(text, whole)
			if err != nil {
				if len(err.Error()) > 500 {
					t.Errorf("the error repeats all of its input: %v", err)
				}
				continue
			}
			// A size is printed with four digits.
			again, err := unit.Parse(unit.Format(value), whole)
			if value < 0 || value > largest || err != nil || math.Abs(float64(again-value)) > float64(value)/1000 {
				t.Errorf(
					"%q as %s is %d, printed as %q, which is %d, %v",
					text,
					unit.example,
					value,
					unit.Format(value),
					again,
					err,
				)
			}
		}
	})
}
