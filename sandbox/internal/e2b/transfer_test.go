package e2b

import (
	"bytes"
	"compress/gzip"
	"hardened/sandbox/internal/errkind"
	"io"
	"strings"
	"testing"
)

const (
	formType  = "multipart/form-data; boundary=b"
	octetType = "application/octet-stream"
	formEnd   = "--b--\r\n"
)

func part(parameters string) string {
	return "--b\r\nContent-Disposition: form-data; " + parameters + "\r\n\r\ncontent\r\n"
}

var filePart = part(`name="file"; filename="in/folder"`)

// uploaded has the name and the content of each file.
func uploaded(query, kind, encoding, body string) (files []string, _ error) {
	r := exchangeFor(nil, "/files?"+query, body).r
	r.Header.Set("Content-Type", kind)
	r.Header.Set("Content-Encoding", encoding)
	err := eachFile(r, func(name string, content io.Reader) error {
		text, err := io.ReadAll(sentBody{content})
		files = append(files, name+" "+string(text))
		return err
	})
	return files, err
}

func TestAFormAtItsLimitsIsTaken(t *testing.T) {
	padded := part(`name="file"; filename="first"; padding=` + strings.Repeat("a", maxPartHeaderSize-8<<10))
	files, err := uploaded("", formType, "", padded+strings.Repeat(filePart, maxFiles-1)+formEnd)
	if err != nil || len(files) != maxFiles || files[0] != "first content" || files[1] != "in/folder content" {
		t.Errorf("got %d files, %v", len(files), err)
	}
}

func TestBadUploadsNameTheirCause(t *testing.T) {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, _ = io.WriteString(writer, "content")
	_ = writer.Close()
	cutShort := compressed.String()[:compressed.Len()-1]
	padded := part(`name="file"; filename=` + strings.Repeat("a", maxPartHeaderSize))
	for _, c := range []struct {
		query, kind, encoding, body string
		want                        errkind.Kind
		cause                       string
	}{
		{"", formType, "", strings.Repeat(filePart, maxFiles+1) + formEnd, errkind.TooLarge, "10000 files"},
		{"", formType, "", padded + formEnd, errkind.TooLarge, "64 KiB"},
		{"path=a", formType, "", filePart + filePart + formEnd, errkind.Invalid, "only one file"},
		{"", formType, "", part(`name="file"`) + formEnd, errkind.Invalid, "have a path"},
		{"", formType, "", part(`name="other"; filename="a"`) + formEnd, errkind.Invalid, `named "file"`},
		{"", formType, "", filePart, errkind.Invalid, "cannot be read"},
		{"", formType, "", "", errkind.Invalid, "cannot be read"},
		{"", "multipart/form-data", "", filePart + formEnd, errkind.Invalid, "boundary"},
		{"", octetType, "", "content", errkind.Invalid, "needs a path"},
		{"path=a", "text/plain", "", "content", errkind.Invalid, "Content-Type"},
		{"path=a", octetType, "br", "content", errkind.Invalid, "Content-Encoding"},
		{"path=a", octetType, "gzip", "this is not compressed", errkind.Invalid, "gzip"},
		{"path=a", octetType, "gzip", cutShort, errkind.Invalid, "cannot be read"},
	} {
		_, err := uploaded(c.query, c.kind, c.encoding, c.body)
		checkError(t, err, c.want, c.cause)
	}
}
