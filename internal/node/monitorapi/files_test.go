package monitorapi

import (
	"encoding/json"
	"errors"
	"hardened/hooks/record"
	"hardened/internal/fdpass"
	"hardened/internal/testutil/growth"
	"hardened/internal/testutil/seeded"
	"hardened/policy"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// exchange has one end of a new connection send, and the other receive. It returns the receiver's error.
func exchange(t testing.TB, send, receive func(*net.UnixConn) error) error {
	t.Helper()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	var ends [2]*net.UnixConn
	for i, fd := range fds {
		file := os.NewFile(uintptr(fd), "end")
		conn, err := net.FileConn(file)
		if err = errors.Join(err, file.Close()); err != nil {
			t.Fatal(err)
		}
		ends[i] = conn.(*net.UnixConn)
	}
	sent := make(chan error)
	go func() { sent <- errors.Join(send(ends[0]), ends[0].Close()) }()
	defer func() { _, _ = ends[1].Close(), <-sent }()
	return receive(ends[1])
}

func receiveBytes(t testing.TB, content []byte, files ...*os.File) (request Request, err error) {
	err = exchange(t,
		func(conn *net.UnixConn) error { return fdpass.Send(conn, content, files...) },
		func(conn *net.UnixConn) error { return Receive(conn, &request, &request.Files) })
	return request, err
}

// Each descriptor that comes with a message is handed over in a role, or else closed.
func FuzzRequest(f *testing.F) {
	for _, request := range []Request{
		{
			Operation: Register, Files: Files{InitFile: nil, RulesetFile("test"): nil},
			Registration: &Registration{Profile: &policy.Profile{Name: "default"}},
		},
		{
			Operation: RefuseExec, Refusal: &policy.Refusal{What: strings.Repeat("é", MaxText)},
			Changes: []policy.Change{{What: "dropped", Reason: "unasked"}},
		},
	} {
		content, _ := json.Marshal(request)
		f.Add(content, uint8(len(request.Files)))
	}
	seeded.Fuzz(f, func(t *testing.T, content []byte, count uint8) {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		defer reader.Close()
		files := slices.Repeat([]*os.File{writer}, int(count)%4)
		request, err := receiveBytes(t, content, files...)
		if err == nil {
			for role, file := range request.Files {
				if _, err := file.Stat(); err != nil || len(request.Files) != len(files) {
					t.Errorf("the role %q of %d, with %d descriptors: %v", role, len(request.Files), len(files), err)
				}
			}
			if r := request.Clipped().Refusal; r != nil && len(r.What) > MaxText+len("…") {
				t.Errorf("a refusal of %d bytes", len(r.What))
			}
			request.Files.Close()
		}
		_ = writer.Close()
		hangUp := []unix.PollFd{{Fd: int32(reader.Fd())}}
		if _, _ = unix.Poll(hangUp, 0); hangUp[0].Revents&unix.POLLHUP == 0 {
			t.Error("a descriptor was left open")
		}
	})
}

func TestARequestHasALimitThatAResponseHasNot(t *testing.T) {
	const want = "larger than 8388608 bytes"
	long := strings.Repeat("x", maxRequestSize)
	if err := Send(nil, Request{Query: long}, nil); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("sending: %v", err)
	}
	if _, err := receiveBytes(t, []byte(`{"query":"`+long+`"}`)); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("receiving: %v", err)
	}
	var response Response
	if err := exchange(t,
		func(conn *net.UnixConn) error { return Send(conn, Response{Error: long}, nil) },
		func(conn *net.UnixConn) error { return Receive(conn, &response, &response.Files) },
	); err != nil || response.Error != long {
		t.Errorf("a response: %v", err)
	}
}

func TestNoRefusalIsTooLargeToBeRecorded(t *testing.T) {
	long := strings.Repeat("<", maxRequestSize)
	request := Request{
		Container: record.Container{Name: long, Pod: long}, Program: long,
		Refusal: &policy.Refusal{What: long, Why: long, Hint: long},
		Changes: slices.Repeat([]policy.Change{{What: long, Reason: long}}, 10_000),
	}
	if content, err := json.Marshal(request.Clipped()); err != nil || len(content) > maxRequestSize {
		t.Errorf("%d bytes, %v", len(content), err)
	}
	if request.Refusal.What != long || request.Changes[0].What != long {
		t.Error("the caller's own texts were clipped")
	}
}

func BenchmarkGrowth(b *testing.B) {
	growth.Measure(b, growth.Input{Name: "programs", Usual: 20, Most: 100_000, Prepare: func(size int) func() error {
		programs := slices.Repeat([]policy.Program{{Name: "/usr/bin/python3", Target: "/usr/bin/python3.13"}}, size)
		registration := &Registration{Allowlists: policy.Allowlists{"": {programs}}}
		content, _ := json.Marshal(Request{Operation: Register, Registration: registration})
		return func() error { _, err := receiveBytes(b, content); return err }
	}})
}
