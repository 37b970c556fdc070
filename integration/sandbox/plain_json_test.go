package sandbox

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/internal/testutil/modeltest"
	"os"
	"path/filepath"
	"testing"
)

func TestAModelThatTakesNoSchemaWritesItsNote(t *testing.T) {
	server, key := modeltest.New(t, note), filepath.Join(t.TempDir(), "key")
	server.TakesNoSchema = true
	check.NoError(t, os.WriteFile(key, []byte(modeltest.Key), 0o600))
	config := fmt.Sprintf("[sandbox.model]\nurl = %q\nmodel = 'm'\nkey_file = %q\n", server.Endpoint.URL, key)
	for setting, want := range map[string]string{"": "set plain_json = true", "plain_json = true": "Read from stdin."} {
		t.Run(want, func(t *testing.T) {
			check.Contains(t, fmt.Sprintf("%+v", newService(t, config+setting).run(inC("int main() { return 4; }"))), want)
		})
	}
}
