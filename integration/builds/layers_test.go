//go:build lane

package builds

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layers lists each entry of each layer of the image, with all but its times, and then the image's variables.
func (b built) layers(t *testing.T) (entries []string) {
	t.Helper()
	check.OK(t, b.Result)
	dir := t.TempDir()
	check.OK(t, rig.Run("tar", "-C", dir, "-xf", b.save()))
	decode := func(name string, into any) {
		check.NoError(t, json.Unmarshal(check.Must(os.ReadFile(filepath.Join(dir, name)))(t), into))
	}
	var manifests []struct {
		Config string
		Layers []string
	}
	decode("manifest.json", &manifests)
	for i, name := range manifests[0].Layers {
		for _, entry := range entriesOf(t, filepath.Join(dir, name)) {
			entries = append(entries, fmt.Sprint("layer ", i, ": ", entry))
		}
	}
	var image struct{ Config struct{ Env []string } }
	decode(manifests[0].Config, &image)
	return append(entries, image.Config.Env...)
}

func entriesOf(t *testing.T, layer string) (entries []string) {
	t.Helper()
	file := check.Must(os.Open(layer))(t)
	defer file.Close()
	buffered := bufio.NewReader(file)
	archive := tar.NewReader(buffered)
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		archive = tar.NewReader(check.Must(gzip.NewReader(buffered))(t))
	}
	for {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return entries
		}
		check.NoError(t, err)
		sum := sha256.Sum256(check.Must(io.ReadAll(archive))(t))
		maps.DeleteFunc(h.PAXRecords, func(key, _ string) bool { return strings.HasSuffix(key, "time") })
		entries = append(entries, fmt.Sprintf("%s %v %d:%d %s %x %v",
			h.Name, h.FileInfo().Mode(), h.Uid, h.Gid, h.Linkname, sum[:6], h.PAXRecords))
	}
}

// checkSameImage builds under hardened and under runc, and returns what the steps wrote under hardened.
func (b *builder) checkSameImage(t *testing.T, dockerfile string, flags ...string) string {
	t.Helper()
	want := b.control(t, dockerfile, flags...).layers(t)
	ours := b.build(t, dockerfile, flags...)
	got := ours.layers(t)
	check.Equal(t, "the profile of the last step", check.Must(rig.Why("build"))(t).Profile, profile)
	for _, entry := range got {
		if !slices.Contains(want, entry) {
			t.Errorf("only under hardened: %s", entry)
		}
	}
	for _, entry := range want {
		if !slices.Contains(got, entry) {
			t.Errorf("only under runc: %s", entry)
		}
	}
	return ours.printed()
}

// work changes files in each way that a layer can show.
const work = start + `ARG WORD=argument
ENV KEPT=variable
WORKDIR /app
RUN wget -q http://packages.example.com/hello && cat hello
RUN echo $WORD $KEPT >words && ln words hard && ln -s words soft && chown 12:34 words && chmod 4751 hard && \
	mkfifo pipe && rm /bin/yes && echo kept >/tmp/file && env | grep -v ^TRACE | grep -v ^OTEL | sort >variables
USER nobody
RUN cat /tmp/file /etc/hosts >/tmp/copy && id >/tmp/id
USER root
RUN <<END
echo a here-document >document
END
`

// mounts has each kind but an SSH agent. The stage has several layers, so buildkitd mounts it as an overlay.
const mounts = `FROM scratch AS stage
COPY --from=root / /
RUN mkdir /made && echo from a stage >/made/file
` + start + `RUN --mount=type=cache,target=/cache echo from a cache >/cache/file
RUN --mount=type=cache,target=/cache cat /cache/file | tee /cached
RUN --mount=type=bind,target=/context wc -l /context/Dockerfile >/lines
RUN --mount=type=bind,from=stage,source=/made,target=/part cat /part/file >/partly
RUN --mount=type=secret,id=key sha256sum /run/secrets/key >/sum
RUN --mount=type=tmpfs,target=/memory touch /memory/file
RUN --mount=type=bind,from=stage,target=/stage cat /stage/made/file | tee /staged
RUN --mount=type=bind,from=stage,target=/stage,rw touch /stage/new
RUN --mount=type=cache,from=stage,target=/seeded cat /seeded/made/file >/seed
`

func secret(t *testing.T) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "key")
	check.NoError(t, os.WriteFile(file, []byte("the key"), 0o600))
	return "--secret=id=key,src=" + file
}

func TestAStepMakesTheLayerThatItDoesUnderRunc(t *testing.T) {
	withEach(t, func(t *testing.T, b *builder) {
		check.Equal(t, "the output", b.checkSameImage(t, work), "hello from the mock")
	})
}

func TestEachKindOfMountWorks(t *testing.T) {
	withEach(t, func(t *testing.T, b *builder) {
		check.Contains(t, b.checkSameImage(t, mounts, secret(t)), "from a cache", "from a stage")
	})
}

func TestOtherKeysOfAProfileLeaveTheLayersAlone(t *testing.T) {
	for name, keys := range map[string]string{
		"private users": `user_namespace = "private"`,
		"programs":      `programs = ["/bin/busybox", "/dev/pipes/*"]`,
		"budgets":       `limits = { wall_time = "5m", disk_write = "1GiB", output = "1MiB" }`,
		"learning":      `learn = true`,
		"gvisor":        `isolation = "gvisor"`,
	} {
		t.Run(name, func(t *testing.T) {
			check.NodeConfig(t, config+keys)
			dockerfile := work
			if name == "gvisor" { // it keeps a named pipe to itself
				dockerfile = strings.Replace(work, "mkfifo pipe && ", "", 1)
			}
			withEach(t, func(t *testing.T, b *builder) { b.checkSameImage(t, dockerfile) })
		})
	}
}

func TestDockersOtherImageStoreWorks(t *testing.T) {
	t.Cleanup(func() { check.NoError(t, docker.restart()) })
	check.NodeFile(t, "/etc/docker/daemon.json", `{"features": {"containerd-snapshotter": true}}`)
	check.NoError(t, docker.restart())
	check.Contains(t, check.OK(t, rig.Run("docker", "info")), "io.containerd.snapshotter")
	check.Contains(t, docker.checkSameImage(t, mounts, secret(t)), "from a cache", "from a stage")
}
