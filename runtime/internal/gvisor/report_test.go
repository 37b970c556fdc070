package gvisor

import (
	"errors"
	"hardened/internal/node/guestreport"
	"hardened/internal/syscalls"
	"runtime"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

func message(kind byte, fields ...[]byte) []byte {
	return slices.Concat([]byte{headerSize, 0, kind, 0, 0, 0, 0, 0}, slices.Concat(fields...))
}

func number(field protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.VarintType), value)
}

func context(content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, contextField, protowire.BytesType), content)
}

func newTestTrace(t testing.TB, reported ...int) (*trace, func() guestreport.Report) {
	page, err := guestreport.New()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = page.Close() })
	made := &trace{reported: reported, counts: guestreport.Writer{Page: page}, started: make(chan struct{})}
	return made, func() guestreport.Report {
		read, err := guestreport.Read(page)
		if err != nil {
			t.Fatal(err)
		}
		return read
	}
}

func TestOnlyWhatWasAskedForIsCounted(t *testing.T) {
	mount, _ := syscalls.Arch(runtime.GOARCH).Number("mount")
	fatal, _ := syscalls.Arch(runtime.GOARCH).Number("init_module")
	trace, read := newTestTrace(t, mount, fatal)
	for _, report := range [][]byte{
		message(startReport), message(startReport), message(200, []byte("of a later version")),
		message(callReport, context(number(callField, 9)), number(callField, uint64(mount)), number(5, 1<<63)),
		message(callReport, number(callField, 1)), message(callReport, number(callField, 1<<32|uint64(fatal))),
		message(exitReport, context(number(processField, 1)), number(statusField, 11)),
		message(exitReport, context(number(processField, 2)), number(statusField, 9)),
	} {
		if err := trace.take(report); err != nil {
			t.Fatalf("%x: %v", report, err)
		}
	}
	if err := trace.take(message(callReport, number(callField, uint64(fatal)))); !errors.Is(err, errFatalCall) {
		t.Errorf("a fatal call gave %v", err)
	}
	want := guestreport.Report{Status: 11}
	want.Calls[mount] = 1
	want.Calls[fatal] = 1
	if read() != want {
		t.Errorf("got %v", read())
	}
}

func TestAStreamThatCannotBeBelievedIsAnError(t *testing.T) {
	for report, want := range map[string]error{
		"\x08\x00\x06":                                          errMalformed,
		"\x09\x00\x06\x00\x00\x00\x00\x00":                      errMalformed,
		"\x08\x00\x06\x00\x01\x00\x00\x00":                      errDropped,
		string(message(callReport, []byte{0x20, 0x80})):         errMalformed,
		string(message(exitReport, context([]byte("abc"))[:3])): errMalformed,
	} {
		if _, err := parseReport([]byte(report)); !errors.Is(err, want) {
			t.Errorf("%x: got %v, want %v", report, err, want)
		}
	}
}

func FuzzReport(f *testing.F) {
	f.Add(message(callReport, number(callField, 7)))
	f.Add(message(exitReport, context(number(processField, 1)), number(statusField, 11)))
	f.Fuzz(func(t *testing.T, report []byte) {
		trace, read := newTestTrace(t, 7)
		_ = trace.take(report)
		for call, count := range read().Calls {
			if count > 1 || count == 1 && call != 7 {
				t.Errorf("call %d was counted %d times", call, count)
			}
		}
	})
}
