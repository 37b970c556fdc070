package frontapi

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"hardened/sandbox"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/wire"
	"io"
	"math"
	"slices"
	"strings"
)

// bounds are on the bytes of a message's JSON, and of its texts together.
type bounds struct{ json, texts int }

var (
	// toRoot has room for the texts of the largest body, so that the service's own bounds are the ones that speak.
	toRoot  = bounds{json: 4 << 20, texts: 48 << 20}
	toFront = bounds{json: math.MaxInt32, texts: math.MaxInt32}
)

func (b bounds) check(h head) error {
	fits, left := h.JSON >= 0 && h.JSON <= b.json, b.texts
	for _, size := range h.Texts {
		fits = fits && size >= 0 && size <= left
		left -= size
	}
	if !fits {
		const format = "a request may have at most %d MiB of source, input and commands, and %d MiB of anything else"
		return errkind.TooLarge.Errorf(format, b.texts>>20, b.json>>20)
	}
	return nil
}

// head is the frame that begins a message. The value's JSON follows it, and then the value's texts.
type head struct {
	// Kind is the name of a call, or one of the kinds of answer.
	Kind  string `json:"kind"`
	JSON  int    `json:"json,omitempty"`
	Texts []int  `json:"texts,omitempty"`
	// Stream is that of a piece of output, which is the frame's own data.
	Stream sandbox.Stream `json:"stream,omitempty"`
}

// The kinds of answer. A call ends with a result or a failure.
const (
	stageKind   = "stage"
	outputKind  = "output"
	resultKind  = "result"
	failureKind = "failure"
)

// textsOf lists a value's strings that may be long or hold any bytes, which JSON would swell or change.
// It first copies what the value shares with others, so that they can be emptied.
func textsOf(value any) (texts []*string) {
	add := func(more ...*string) { texts = append(texts, more...) }
	addAll := func(list *[]string) {
		*list = slices.Clone(*list)
		for i := range *list {
			add(&(*list)[i])
		}
	}
	addCase := func(stdin *string, expected **string) {
		add(stdin)
		if *expected != nil {
			*expected = new(**expected)
			add(*expected)
		}
	}
	addOutput := func(x *sandbox.Execution) { add(&x.Stdout, &x.Stderr, &x.StdoutBase64, &x.StderrBase64) }
	switch v := value.(type) {
	case *runArgs:
		r := &v.Request
		add(&r.Source)
		addAll(&r.Command)
		addCase(&r.Stdin, &r.Expected)
		r.Cases = slices.Clone(r.Cases)
		for i := range r.Cases {
			addCase(&r.Cases[i].Stdin, &r.Cases[i].Expected)
		}
	case *execArgs:
		add(&v.Request.Stdin)
		addAll(&v.Request.Command)
		addAll(&v.Request.Env)
	case *fileArgs:
		add(&v.Path, &v.Content)
	case *sandbox.Result:
		addOutput(&v.Execution)
		v.Cases = slices.Clone(v.Cases)
		for i := range v.Cases {
			addOutput(&v.Cases[i].Execution)
		}
	}
	return texts
}

// send empties the value's texts, so that only the receiver holds them while the call lasts.
func send(w io.Writer, b bounds, kind string, value any) error {
	h := head{Kind: kind}
	var texts []string
	for _, text := range textsOf(value) {
		h.Texts = append(h.Texts, len(*text))
		texts = append(texts, *text)
		*text = ""
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	h.JSON = encoded.Len()
	if err := b.check(h); err != nil {
		return err
	}
	// This joins small parts into one write, and moves large ones with no copy of the whole.
	out := bufio.NewWriterSize(w, bufferFor(h))
	if err := wire.Write(out, h, nil); err != nil {
		return err
	}
	_, _ = out.Write(encoded.Bytes()) // Flush repeats any error
	for _, text := range texts {
		_, _ = out.WriteString(text)
	}
	return out.Flush()
}

func bufferFor(h head) int {
	const least, most = 512, 64 << 10
	size := least + h.JSON
	for _, text := range h.Texts {
		size += text
	}
	return min(size, most)
}

// receive reads what follows a head, and no byte more.
func receive(r io.Reader, b bounds, h head, value any) error {
	if err := b.check(h); err != nil {
		return err
	}
	encoded := make([]byte, h.JSON)
	if _, err := io.ReadFull(r, encoded); err != nil {
		return err
	}
	if err := json.Unmarshal(encoded, value); err != nil {
		return err
	}
	texts := textsOf(value)
	if len(texts) != len(h.Texts) {
		return errors.New("a message has another number of texts than its value")
	}
	for i, size := range h.Texts {
		var text strings.Builder
		text.Grow(size)
		if _, err := io.CopyN(&text, r, int64(size)); err != nil {
			return err
		}
		*texts[i] = text.String()
	}
	return nil
}
