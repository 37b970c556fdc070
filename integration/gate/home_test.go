package gate

import (
	"cmp"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"slices"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
)

func TestWhatIsMadeInAHomeIsItsUsers(t *testing.T) {
	const scratch = "[profiles.default.limits]\nscratch = '16MiB'"
	for name, c := range map[string]struct {
		owner, user, want int
		mode              os.FileMode
		home, profile     string
	}{
		"the user's own":         {owner: 1000, mode: 0o755, user: 1000, want: 1000},
		"before root steps down": {owner: 1000, mode: 0o755, user: 0, want: 1000},
		"shared, as /tmp is":     {owner: 0, mode: 0o777, user: 1000, want: 1000},
		"shared with a group":    {owner: 0, mode: 0o775, user: 1000, want: 1000},
		"another's, shared":      {owner: 1001, mode: 0o775, user: 1000, want: 1000},
		"in scratch":             {owner: 0, mode: 0o777, user: 1000, want: 1000, home: "/tmp", profile: scratch},
		"root's alone":           {owner: 0, mode: 0o755, user: 1000, want: 0},
	} {
		t.Run(name, func(t *testing.T) {
			home := cmp.Or(c.home, "/home/app")
			root, image := imageWith(t, "/etc/apt/", home+"/")
			check.NoError(t, os.Chown(root+home, c.owner, 0))
			check.NoError(t, os.Chmod(root+home, c.mode))
			b := startBrokered(t, c.profile, image, func(_ *container, spec *specs.Spec) {
				spec.Process.User = specs.User{UID: uint32(c.user)}
				spec.Process.Env = append(spec.Process.Env, "HOME="+home)
				spec.Mounts = slices.DeleteFunc(spec.Mounts, func(m specs.Mount) bool { return m.Destination == home })
			})
			check.Prints(t, b.sh("cd "+home+"/.pki/nssdb; stat -c '%u %a' . pkcs11.txt"),
				fmt.Sprintf("%d 755\n%[1]d 644", c.want))
			check.Prints(t, rig.Run("stat", "-c", "%u", root+home+"/.pki", root+home+"/.pki/nssdb"),
				fmt.Sprintf("%d\n%[1]d", c.want))
		})
	}
}
