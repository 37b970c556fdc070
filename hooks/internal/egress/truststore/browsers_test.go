package truststore

import (
	"os"
	"testing"
)

func TestOtherUsersCannotNameAModuleInANewNSSFolder(t *testing.T) {
	folder, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer folder.Close()
	if err := addNSSModule(folder); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{".", "pkcs11.txt"} {
		info, err := folder.Stat(name)
		if err != nil {
			t.Fatal(err)
		}
		if info.Mode()&0o002 != 0 {
			t.Errorf("%s has the mode %v", name, info.Mode())
		}
	}
}
