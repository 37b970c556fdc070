package broker

import (
	"bytes"
	"encoding/base64"
	"hardened/internal/testutil/seeded"
	"hardened/policy"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
)

const secret = "sk-a/b+c&0123456789"

func TestEachSpellingIsMasked(t *testing.T) {
	mask := NewMask(secret)
	texts := []string{secret, url.QueryEscape(secret), `sk-a\/b+c\u00260123456789`}
	for _, before := range []string{"", "x", "xy"} {
		texts = append(texts, base64.StdEncoding.EncodeToString([]byte(before+secret)))
	}
	for _, text := range texts {
		if got := mask.Text("<" + text + ">"); len(got) != len(text)+2 || strings.Count(got, "*") < len(text)*2/3 {
			t.Errorf("%s became %s", text, got)
		}
	}
}

// heardAfter returns what has come through a stream at once, and after a pause.
func heardAfter(t *testing.T, pieces ...string) (atOnce, later string) {
	synctest.Test(t, func(*testing.T) {
		var heard bytes.Buffer
		s := &stream{mask: NewMask(secret), to: &heard}
		s.mask.add("chosen-by-the-workload:x")
		s.timer = time.AfterFunc(longWait, s.flush)
		read := func() string {
			s.mu.Lock()
			defer s.mu.Unlock()
			return heard.String()
		}
		for _, piece := range pieces {
			_, _ = io.WriteString(s, piece)
			atOnce = read()
			time.Sleep(2 * longWait)
			later = read()
		}
	})
	return atOnce, later
}

func TestAStreamsTimingSaysNothingOfTheSecretPastItsPrefix(t *testing.T) {
	for _, guess := range []string{"sk-a/b", "sk-a/z", "chosen-by-the-workload:"} {
		if atOnce, later := heardAfter(t, "echo "+guess); atOnce != "echo " || later != "echo "+guess {
			t.Errorf("%s: %q, and then %q", guess, atOnce, later)
		}
	}
	if atOnce, _ := heardAfter(t, "data: x\n\n"); atOnce != "data: x\n\n" {
		t.Errorf("an event was held back: %q", atOnce)
	}
}

func TestAWordThatCannotBeginTheSecretIsNotHeldBack(t *testing.T) {
	for _, message := range []string{"\x0a\x05hello", "a task-force", "ready"} {
		if atOnce, _ := heardAfter(t, message); atOnce != message {
			t.Errorf("of %q, only %q went at once", message, atOnce)
		}
	}
}

func TestAPauseInASecretShowsLessThanHalfOfIt(t *testing.T) {
	for at := range len(secret) {
		_, got := heardAfter(t, secret[:at], secret[at:])
		if len(got) != len(secret) || strings.Count(got, "*") <= len(secret)/2 {
			t.Errorf("with a pause at %d: %s", at, got)
		}
	}
}

// pieces gives a text in reads of one size.
type pieces struct {
	io.Reader
	size int
}

func (p pieces) Read(buffer []byte) (int, error) {
	return p.Reader.Read(buffer[:min(p.size, len(buffer))])
}

func FuzzStream(f *testing.F) {
	f.Add("a ", "sk-", "b", uint8(0))
	f.Add("sk-a/b+c&01234", "", "sk-a", uint8(6))
	seeded.Fuzz(f, func(t *testing.T, before, between, after string, size uint8) {
		synctest.Test(t, func(t *testing.T) { // so that no pause is long enough to end a wait
			text, mask := before+secret+between+secret+after, NewMask(secret)
			var got strings.Builder
			err := mask.Copy(&got, pieces{strings.NewReader(text), int(size) + 1})
			if err != nil || got.String() != mask.Text(text) || strings.Contains(got.String(), secret) {
				t.Errorf("%q became %q, %v", text, &got, err)
			}
		})
	})
}

var credential = policy.Credential{Env: "KEY", Header: "authorization", StandIn: "hardened-0123"}

func FuzzSwap(f *testing.F) {
	for _, seed := range []string{
		"Bearer hardened-0123", "Basic bWU6aGFyZGVuZWQtMDEyMw==", "hardened-0123",
		"mine hardened-0123", "Bearer hardened-0123 x",
	} {
		f.Add(seed)
	}
	seeded.Fuzz(f, func(t *testing.T, value string) {
		header := http.Header{"Authorization": {value}, "X-Other": {value}}
		isAccepted := OtherKey(http.Header{"Authorization": {value}}, []policy.Credential{credential}) == ""
		tokens := Swap(header, credential, secret)
		switch swapped := header.Get("Authorization"); {
		case header.Get("X-Other") != value, len(tokens) == 0 && swapped != value:
			t.Errorf("%q: something else changed: %v", value, header)
		case len(tokens) > 0 && !slices.Contains(parseField(swapped).keys, secret):
			t.Errorf("%q: the secret is not a whole key in %q", value, swapped)
		case isAccepted && value != "" && len(tokens) == 0:
			t.Errorf("%q passes with no placeholder", value)
		}
	})
}

func TestAStrayIsSeenAcrossReads(t *testing.T) {
	body := iotest.OneByteReader(strings.NewReader(strings.Repeat("x", 200) + credential.StandIn))
	request, err := http.NewRequest(http.MethodPost, "http://a.example/", body)
	if err != nil {
		t.Fatal(err)
	}
	seen := 0
	WatchStrays(request, []policy.Credential{credential}, func(policy.Credential) { seen++ })
	if _, err := io.Copy(io.Discard, request.Body); err != nil || seen != 1 {
		t.Errorf("seen %d times, %v", seen, err)
	}
}
