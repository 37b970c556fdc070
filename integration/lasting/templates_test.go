package lasting

import (
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/sandbox/client"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"runtime"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func TestTemplateBaseKeepsItsChangesInASnapshot(t *testing.T) {
	first := create(t, client.Spec{})
	check.Equal(t, "the root",
		sh(t, first, `sudo id -u 2>&1; stat -c '%u %a' / /usr/bin /tmp ~; ls -A /usr/src; test ! -e /share`),
		"0\n0 755\n0 755\n0 1777\n1000 755")
	// mv would copy a folder that the kernel refused to rename.
	sh(t, first, `sudo perl -e 'rename "/usr/share/base-files", "/moved" or die $!' && sudo rm /usr/bin/tac`)
	snapshot := check.Must(first.Snapshot(t.Context(), ""))(t)
	defer func() { check.NoError(t, clientOf(t, alice).RemoveSnapshot(t.Context(), snapshot.ID)) }()
	const look = `for name in /moved/profile /usr/share/base-files /usr/bin/tac; do ls -d $name 2>/dev/null; done; :`
	check.Equal(t, "the copy", sh(t, create(t, client.Spec{Template: snapshot.ID}), look), "/moved/profile")
	check.Equal(t, "another sandbox", sh(t, create(t, client.Spec{}), look), "/usr/share/base-files\n/usr/bin/tac")
}

// pushShell pushes an image that has a few of the machine's programs, and no sudo.
func pushShell(t *testing.T) string {
	t.Helper()
	const pack = `cd /; programs="/bin/sh /bin/bash $(which id env getent setpriv)"
tar -chf "$0" $programs $(ldd $programs /lib/*/libnss_files.so.2 | grep -o '\s/[^ ]*' | sort -u) 2>/dev/null`
	path := t.TempDir() + "/layer.tar"
	check.NoError(t, rig.RunCmd(exec.Command("sh", "-c", pack, path)).Err())
	image := check.Must(mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, Config: v1.Config{Env: []string{"KIND=image", "OTHER=image"}},
	}))(t)
	image = check.Must(mutate.AppendLayers(image, check.Must(tarball.LayerFromFile(path))(t)))(t)
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	reference := check.Must(name.ParseReference(server.Listener.Addr().String() + "/shell:1"))(t)
	check.NoError(t, remote.Write(reference, image))
	return reference.String()
}

func TestTemplateOfAnImage(t *testing.T) {
	dropIn(t, fmt.Sprintf(`[sandbox.templates]
shell.image = %[1]q
strict = { image = %[1]q, profile = "agent" }
missing.image = "%[1]s0"`, pushShell(t)))
	sandbox := create(t, client.Spec{Template: "shell", Env: map[string]string{"OTHER": "caller"}})
	check.Equal(t, "the output",
		sh(t, sandbox, `echo $KIND $OTHER $PWD $(id -un) $(sudo id -un); test ! -e /usr/bin/perl`),
		"image caller /home/user user root")
	strict := create(t, client.Spec{Template: "strict"})
	check.Equal(t, "the profile", check.Must(strict.Describe(t.Context()))(t).Profile, "agent")

	_, err := clientOf(t, alice).CreateLasting(t.Context(), client.Spec{Template: "missing"})
	checkRefusal(t, err, http.StatusBadGateway, "the template missing", "MANIFEST_UNKNOWN")
}
