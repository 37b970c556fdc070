//go:build lane

package lasting

import (
	"hardened/integration/internal/check"
	"hardened/sandbox/client"
	"hash/crc32"
	"io"
	"testing"
)

func TestAFileMayBeLargerThanTheSandboxsMemory(t *testing.T) {
	const memory, size = 128 << 20, 256 << 20
	for _, profile := range []string{"workspace", "agent-gvisor"} {
		sandbox := create(t, client.Spec{Profile: profile, MemoryBytes: memory})
		sent, received := crc32.NewIEEE(), crc32.NewIEEE()
		check.Must(sandbox.Write(t.Context(), "large", io.TeeReader(noise(size), sent), client.DefaultMode))(t)
		content := check.Must(sandbox.Open(t.Context(), "large"))(t)
		check.Equal(t, "the size", check.Must(io.Copy(received, content))(t), size)
		check.NoError(t, content.Close())
		check.Equal(t, "the checksum", received.Sum32(), sent.Sum32())
		checkUnremarkable(t, sandbox)
		check.NoError(t, sandbox.Kill(t.Context()))
	}
}

func TestSudoInstallsAPackage(t *testing.T) {
	inBothIsolations(t, map[string]func(*testing.T, *client.Lasting){"apt-get": testSudoInstalls})
}

func testSudoInstalls(t *testing.T, sandbox *client.Lasting) {
	const script = `set -e; mkdir -p p/DEBIAN p/opt; echo installed >p/opt/greeting
		printf 'Package: greeting\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: b\n' >p/DEBIAN/control
		dpkg-deb --root-owner-group -b p /tmp/greeting.deb >&2
		sudo apt-get install -y /tmp/greeting.deb >&2; cat /opt/greeting`
	check.Equal(t, "the package's file", sh(t, sandbox, script), "installed")
}
