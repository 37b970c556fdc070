package files

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hardened/internal/testutil/seeded"
	"hardened/policy"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/lasting"
	"hardened/sandbox/internal/wire"
	"io"
	"io/fs"
	"net"
	"path"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
	"unicode"
)

// mock is a backend whose file server is a function.
type mock struct {
	lasting.Backend
	serve func(net.Conn)
	state lasting.State
	// refusal is the error of Get and Dial.
	refusal error
	dials   int
}

func (m *mock) Get(context.Context, string) (lasting.Sandbox, error) {
	return lasting.Sandbox{State: m.state}, m.refusal
}

func (m *mock) Dial(context.Context, string, uint16) (net.Conn, error) {
	if m.refusal != nil {
		return nil, m.refusal
	}
	if m.state != lasting.Running {
		return nil, errkind.Ended
	}
	m.dials++
	ours, theirs := net.Pipe()
	go func() {
		defer theirs.Close()
		_, _ = wire.Read(theirs, &holderapi.Request{})
		_ = wire.Write(theirs, holderapi.Reply{}, nil)
		m.serve(theirs)
	}()
	return ours, nil
}

func clientOf(serve func(net.Conn)) Client {
	return For(&mock{serve: serve, state: lasting.Running}, rand.Text(), "")
}

// answering makes a frame of each line: a value if it begins with a brace, and otherwise bytes.
func answering(lines string) Client {
	var stream []byte
	for line := range strings.SplitSeq(lines, "\n") {
		sizes := uint64(len(line))
		if strings.HasPrefix(line, "{") {
			sizes <<= 32
		}
		stream = append(binary.BigEndian.AppendUint64(stream, sizes), line...)
	}
	return sending(stream)
}

func sending(stream []byte) Client {
	return clientOf(func(conn net.Conn) {
		_, _ = wire.Read(conn, &Request{})
		go func() { _, _ = io.Copy(io.Discard, conn) }()
		_, _ = conn.Write(stream)
	})
}

func entry(path string, kind lasting.FileKind) string {
	return fmt.Sprintf(`{"file":{"path":%q,"kind":%q,"size":3,"mode":420,"owner":"user"}}`+"\n", path, kind)
}

func readAll(ctx context.Context, c Client) ([]byte, lasting.File, error) {
	reader, file, err := c.Open(ctx, "f")
	if err != nil {
		return nil, file, err
	}
	defer reader.Close()
	content, err := io.ReadAll(reader)
	return content, file, err
}

func TestListRefusesWhatIsNotInTheFolder(t *testing.T) {
	start := entry("/d", "folder") + entry("/d/link", "link") + entry("/d/a", "folder") + entry("/d/a/b", "folder")
	if listed, err := answering(start+"{}").List(t.Context(), "/d", 2); err != nil || len(listed) != 3 {
		t.Fatalf("the control gave %v, %v", listed, err)
	}
	for _, name := range []string{"/etc", "/d", "/d/../x", "/d/..", "d/x", "/d/link/x", "/d/no/x", "/d/a/b/deep"} {
		_, err := answering(start+entry(name, "file")+"{}").List(t.Context(), "/d", 2)
		if !errors.Is(err, errkind.Broken) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestListLimits(t *testing.T) {
	const nameSize = 4096 // with its owner's
	long := entry("/"+strings.Repeat("n", nameSize-len("/user")), "file")
	for line, most := range map[string]int{entry("/f", "file"): MaxEntries, long: MaxListText / nameSize} {
		full := entry("/", "folder") + strings.Repeat(line, most)
		if listed, err := answering(full+"{}").List(t.Context(), "/", 1); err != nil || len(listed) != most {
			t.Errorf("got %d of %d files: %v", len(listed), most, err)
		}
		_, err := answering(full+entry("/f", "file")+"{}").List(t.Context(), "/", 1)
		if !errors.Is(err, errkind.TooLarge) {
			t.Errorf("past %d files: %v", most, err)
		}
	}
}

func TestContentHasItsStatedSize(t *testing.T) {
	for frames, want := range map[string]error{
		"ab\nc": nil, "ab": errkind.Ended, "ab\ncd": errkind.Broken, "ab\n\nc": errkind.Broken,
	} {
		if _, _, err := readAll(t.Context(), answering(entry("/f", "file")+frames)); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", frames, err, want)
		}
	}
}

type endless struct{}

func (endless) Read(buffer []byte) (int, error) { return len(buffer), nil }

func TestWriteStopsAtTheServersFailure(t *testing.T) {
	c := answering("{}\n" + fmt.Sprintf(`{"failure":{"errno":%d}}`, syscall.ENOSPC))
	if _, err := c.Write(t.Context(), "f", endless{}, nil); !errors.Is(err, errkind.NoSpace) {
		t.Error(err)
	}
}

// calls uses each operation, and returns the files that it was told of.
var calls = []func(context.Context, Client) ([]lasting.File, error){
	func(ctx context.Context, c Client) ([]lasting.File, error) { return c.List(ctx, "d", 2) },
	func(ctx context.Context, c Client) ([]lasting.File, error) { return nil, c.Remove(ctx, "f") },
	func(ctx context.Context, c Client) ([]lasting.File, error) { return one(c.Move(ctx, "f", "g")) },
	func(ctx context.Context, c Client) ([]lasting.File, error) {
		return one(c.Write(ctx, "f", strings.NewReader("abc"), nil))
	},
	func(ctx context.Context, c Client) ([]lasting.File, error) {
		content, file, err := readAll(ctx, c)
		if err == nil && int64(len(content)) != file.Size {
			panic("the content has another size than the file")
		}
		return one(file, err)
	},
	func(ctx context.Context, c Client) (changed []lasting.File, _ error) {
		w, err := c.Watch(ctx, "d", true)
		for err == nil {
			var change lasting.Change
			if change, err = w.Next(); err == nil {
				changed = append(changed, lasting.File{Path: "/" + change.Name})
			}
		}
		return changed, err
	},
}

func one(file lasting.File, err error) ([]lasting.File, error) {
	if err != nil {
		return nil, err
	}
	return []lasting.File{file}, nil
}

func TestNoCallOutlastsItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for i, call := range calls {
			// Each server stalls at another point.
			for replies := range 3 {
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				_, err := call(ctx, clientOf(func(conn net.Conn) {
					if replies > 0 {
						_, _ = wire.Read(conn, &Request{})
					}
					if replies > 1 {
						_ = wire.Write(conn, Reply{File: &lasting.File{Path: "/d", Kind: "file", Size: 1}}, nil)
					}
					<-t.Context().Done()
				}))
				isAnswered := replies > 1 && (i == 1 || i == 2)
				if errors.Is(err, context.DeadlineExceeded) == isAnswered {
					t.Errorf("call %d after %d steps: %v", i, replies, err)
				}
				cancel()
			}
		}
		time.Sleep(2 * keepTime)
	})
}

func FuzzHostileServer(f *testing.F) {
	folder := entry("/d", "folder")
	for _, seed := range []string{
		folder + entry("/d/a", "folder") + entry("/d/a/b", "file") + "{}",
		folder + `{"change":{"name":"a/b","action":"write","file":{"path":"/d/a/b","kind":"link","target":"x"}}}`,
		`{"failure":{"errno":2,"reason":"\u001b[2J` + strings.Repeat("long ", 500) + `","kind":401,"refusal":{}}}`,
		entry("/f", "file") + "ab\nc",
		"{}\n" + entry("/f", "file"),
	} {
		f.Add(seed)
	}
	seeded.Fuzz(f, func(t *testing.T, lines string) {
		for _, call := range calls {
			for _, c := range []Client{answering(lines), sending([]byte(lines))} {
				told, err := call(t.Context(), c)
				checkError(t, err)
				for _, file := range told {
					if !path.IsAbs(file.Path) || path.Clean(file.Path) != file.Path || file.Size < 0 ||
						file.Mode > 0o7777 || !isShown(file.Owner+file.Group) {
						t.Errorf("got %+v", file)
					}
				}
			}
		}
	})
}

func isShown(text string) bool {
	return len(text) < 2000 && !bytes.ContainsFunc([]byte(text), unicode.IsControl)
}

func checkError(t *testing.T, err error) {
	if err == nil {
		return
	}
	kind, hasKind := errors.AsType[errkind.Kind](err)
	_, isRefusal := errors.AsType[*policy.Refusal](err)
	claimsNoSandbox := kind == errkind.NotFound && !errors.Is(err, fs.ErrNotExist)
	if !hasKind || kind == 401 || isRefusal || claimsNoSandbox || !isShown(err.Error()) {
		t.Errorf("got an error of kind %d: %q", int(kind), err)
	}
}
