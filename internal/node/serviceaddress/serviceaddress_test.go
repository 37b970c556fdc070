package serviceaddress

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
)

func TestTheStoredFormat(t *testing.T) {
	const version1 = `{"version":1,"addresses":["[::]:8080"]}`
	file := filepath.Join(t.TempDir(), "service")
	if addresses, err := Read(file); addresses != nil || err != nil {
		t.Errorf("with no file: %v, %v", addresses, err)
	}
	err := Write(file, []netip.AddrPort{netip.MustParseAddrPort("[::]:8080")})
	if content, _ := os.ReadFile(file); err != nil || string(content) != version1 {
		t.Errorf("wrote %s, %v", content, err)
	}
	if addresses, err := Read(file); err != nil || fmt.Sprint(addresses) != "[[::]:8080]" {
		t.Errorf("read %v, %v", addresses, err)
	}
	for _, content := range []string{"", `{"version":2}`} {
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(file); err == nil {
			t.Errorf("took %q", content)
		}
	}
}
