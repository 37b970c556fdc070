//go:build lane

package critest

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// image is what sets one stand-in apart. They all have the same files.
type image struct {
	name, user string
	command    []string
}

// standIn imitates as much of one of critest's images as its specs look at.
func standIn(repository, tag string) image {
	i := image{name: repository + ":" + tag, command: []string{"sh"}}
	switch repository {
	case "nginx", "httpd":
		i.command = []string{"nginx", "80", "master process"}
	case "hostnet-nginx-" + runtime.GOARCH:
		i.command = []string{"nginx", "12003"}
	case "nonewprivs":
		i.command = []string{"euid"}
	case "test-image-tags":
		i.name = repository // its tags name one image
	case "test-image-user-uid":
		i.user = "1002"
	case "test-image-user-uid-group":
		i.user = "1003:1004"
	case "test-image-user-username":
		i.user = "www-data"
	case "test-image-user-username-group":
		i.user = "www-data:1004"
	case "test-image-predefined-group":
		i.user = "1000"
	}
	return i
}

// webServer is found by its name, its pid file, "master process" in its arguments and "httpd" in its log.
const webServer = `#!/bin/sh
echo $$ >/var/run/nginx.pid
echo httpd
trap exit TERM
httpd -f -p "$1" -h /www &
wait
`

var imageFiles = map[string]string{
	"bin/nginx":      webServer,
	"bin/pgrep":      "#!/bin/sh\nexec pidof \"$@\"\n", // Debian's busybox lacks these two
	"bin/ipcs":       "#!/bin/sh\nexec cat /proc/sysvipc/shm\n",
	"www/index.html": "hello\n",
	"var/run/.keep":  "",
	"etc/passwd":     "root:x:0:0::/root:/bin/sh\nwww-data:x:33:33::/:/bin/false\ndefault-user:x:1000:1000::/:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
	"etc/group":      "root:x:0:\nwww-data:x:33:\ndefault-user:x:1000:\ngroup-defined-in-image:x:50000:default-user\nnogroup:x:65534:\n",
}

// makeRoot returns a folder with the files of every image, and the same as a layer.
func makeRoot(t *testing.T) (root string, layer []byte) {
	root = t.TempDir()
	in := func(name string) string { return filepath.Join(root, name) }
	check.NoError(t, rig.MakeRoot(root, true))
	// A spec masks /bin/ls. Through a symlink that would mask every applet, and the spec would wait a minute for its container.
	check.NoError(t, os.Remove(in("bin/ls")))
	check.NoError(t, os.Link(in("bin/busybox"), in("bin/ls")))
	check.NoError(t, rig.CopyProgram(rig.Built("suites/euid"), in("bin/euid")))
	check.NoError(t, os.Chmod(in("bin/euid"), 0o755|os.ModeSetuid))
	for name, content := range imageFiles {
		check.NoError(t, os.MkdirAll(filepath.Dir(in(name)), 0o755))
		check.NoError(t, os.RemoveAll(in(name))) // it may be a link to busybox
		check.NoError(t, os.WriteFile(in(name), []byte(content), 0o755))
	}
	archive := filepath.Join(t.TempDir(), "layer.tar")
	check.OK(t, rig.Run("tar", "-C", root, "-cf", archive, "."))
	return root, check.Must(os.ReadFile(archive))(t)
}
