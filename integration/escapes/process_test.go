package escapes

import (
	"hardened/integration/internal/check"
	"os"
	"slices"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

func TestAUsersNumberIsNotLookedUpAsAName(t *testing.T) {
	c := hardened(t, idle)
	check.NoError(t, os.WriteFile(c.file("etc/passwd"), []byte("1000:x:0:0::/:/bin/sh\n"), 0o644))
	check.Prints(t, c.start().exec("id -u; id -u 1000", "--user", "1000"), "1000\n0")
}

func TestAnEndlessPasswdIsNotRead(t *testing.T) {
	const home = "echo $HOME"
	check.Prints(t, hardened(t, home).run(), "/root")
	for name, plant := range map[string]func(passwd string) error{
		"a terabyte": func(passwd string) error {
			if err := os.WriteFile(passwd, nil, 0o644); err != nil {
				return err
			}
			return os.Truncate(passwd, 1<<40)
		},
		"a device": func(passwd string) error { return os.Symlink("/dev/zero", passwd) },
	} {
		t.Run(name, func(t *testing.T) {
			c := hardened(t, home)
			check.NoError(t, os.Remove(c.file("etc/passwd")))
			check.NoError(t, plant(c.file("etc/passwd")))
			check.Prints(t, c.run(), "/")
		})
	}
}

func TestAnExecInheritsNoCapability(t *testing.T) {
	const inheritable = "awk '/^CapInh/ { print $2 }' /proc/self/status"
	asked := hardened(t, inheritable)
	asked.Process.Capabilities.Inheritable = []string{"CAP_KILL"}
	check.Prints(t, asked.run(), "0000000000000020")
	check.Prints(t, hardened(t, idle).start().exec(inheritable, "--cap", "CAP_KILL"), "0000000000000000")
}

func TestDevicesAreDeniedWithNoRuleThatSaysSo(t *testing.T) {
	const open = "(: </tun) 2>&1 | grep -c 'not permitted'; true"
	for c, denials := range map[*container]string{control(t, open): "0", hardened(t, open): "1"} {
		c.Linux.Resources = nil
		check.NoError(t, unix.Mknod(c.file("tun"), unix.S_IFCHR|0o666, int(unix.Mkdev(10, 200))))
		check.Prints(t, c.run(), denials)
	}
}

// They travel to init in netlink attributes, whose length has 16 bits.
func TestMappingsTooLongForTheirMessageAreAnError(t *testing.T) {
	c := hardened(t, "true")
	c.Linux.Namespaces = append(c.Linux.Namespaces, specs.LinuxNamespace{Type: specs.UserNamespace})
	c.Linux.GIDMappings = []specs.LinuxIDMapping{{HostID: 1 << 30, Size: 1 << 30}}
	c.Linux.UIDMappings = slices.Repeat(c.Linux.GIDMappings, 4000)
	check.Fails(t, c.run(), "netlink", "larger than UINT16_MAX")
}

func TestASystemdPropertyIsRefused(t *testing.T) {
	c := hardened(t, "true")
	c.Annotations = map[string]string{"org.systemd.property.Description": "'harmless'"}
	check.Fails(t, c.run(), "refused the annotation")
}
