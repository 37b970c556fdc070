package manager

import (
	"strings"
	"testing"
)

func TestAKeyIsOneLineOfPrintableASCII(t *testing.T) {
	for value, isGood := range map[string]bool{
		"Bearer !~": true, " key\r\n": true, strings.Repeat("k", maxKeySize): true,
		strings.Repeat("k", maxKeySize+1): false,
		"":                                false, " \n": false, "a\nb": false, "a\tb": false, "a\x7f": false,
		"clé": false, "\xff\xfek\x00": false, "\ufeff": false,
	} {
		if err := checkKey(value); (err == nil) != isGood {
			t.Errorf("%.20q: got %v", value, err)
		}
	}
}
