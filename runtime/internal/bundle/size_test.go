package bundle

import (
	"hardened/internal/testutil/growth"
	"strings"
	"testing"
)

func TestEachSizeIsAcceptedUpToItsLimit(t *testing.T) {
	config := nodeConfig(t)
	list := func(item string) func(int) string {
		return func(size int) string { return growth.List(size, item+",", "") }
	}
	text := func(before, after string) func(int) string {
		return func(size int) string { return before + strings.Repeat("a", size) + after }
	}
	for _, test := range []struct {
		after string
		make  func(size int) string
		room  int // what the sample leaves of the limit
		want  string
	}{
		{
			`"mounts": [`, list(`{"destination": "/#", "type": "tmpfs"}`), maxEntries - 6,
			"config.json: mounts has 4097 entries, and the most is 4096",
		},
		{`"maskedPaths": [`, list(`"/#"`), maxEntries - 1, "linux.maskedPaths has 4097 entries"},
		{`"names": [`, list(`"call#"`), maxEntries - 2, "linux.seccomp.syscalls[0].names has 4097 entries"},
		{`"annotations": {`, list(`"#": ""`), maxEntries - 2, "annotations has 4097 entries"},
		{`"annotations": {`, text(`"": "`, `",`), maxAnnotations - 40, "annotations has 1048577 bytes"},
		{`"source": "/srv/`, text("", ""), maxText - len("/srv/hosts"), "mounts[4].source has 4097 bytes"},
		{`"unified": {`, text(`"io.max": "`, `",`), maxText, `linux.resources.unified["io.max"] has 4097 bytes`},
		{
			`"unified": {`, text(`"io.`, `": "",`), maxText - len("io."),
			"linux.resources.unified has a key of 4097 bytes",
		},
		{`"env": [`, text(`"A=`, `",`), 4<<20 - len(sample(t)) - len(`"A=",`), "larger than 4194304 bytes"},
	} {
		if _, err := planBundle(config, sampleWith(t, test.after, test.make(test.room))); err != nil {
			t.Errorf("at the limit of %q: %v", test.want, err)
		}
		_, err := planBundle(config, sampleWith(t, test.after, test.make(test.room+1)))
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}
