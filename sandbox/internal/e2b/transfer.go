package e2b

import (
	"cmp"
	"compress/gzip"
	"errors"
	"hardened/sandbox/internal/errkind"
	"io"
	"math"
	"mime"
	"mime/multipart"
	"net/http"
	"path"
	"strconv"
	"strings"
)

const (
	// maxFiles bounds those of one upload, and so its answer.
	maxFiles = 10_000
	// maxPartHeaderSize replaces the 10 MiB that package multipart would keep for each upload.
	maxPartHeaderSize = 64 << 10
	// maxDrained is how much of a failed upload is read. Many clients read no answer until they have sent all.
	maxDrained = 64 << 20
)

func download(x *exchange) error {
	ctx, err := x.call.Stream(x.r.Context())
	if err != nil {
		return err
	}
	query := x.r.URL.Query()
	content, file, err := x.files(query.Get("username")).Open(ctx, query.Get("path"))
	if err != nil {
		return err
	}
	defer content.Close()
	x.set("Content-Type", "application/octet-stream")
	name := map[string]string{"filename": path.Base(file.Path)}
	x.set("Content-Disposition", mime.FormatMediaType("attachment", name))
	x.set("Content-Length", strconv.FormatInt(file.Size, 10))
	_, _ = io.Copy(x.w, content) // by the length, the client can tell that it has only a part
	return nil
}

// written describes a file of an upload. Python's client takes no further field.
type written struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Path string `json:"path"`
}

func upload(x *exchange) error {
	ctx, err := x.call.Stream(x.r.Context())
	if err != nil {
		return err
	}
	client := x.files(x.r.URL.Query().Get("username"))
	all := []written{}
	err = eachFile(x.r, func(name string, content io.Reader) error {
		file, err := client.Write(ctx, name, sentBody{content}, nil)
		all = append(all, written{path.Base(file.Path), "file", file.Path})
		return cmp.Or(err, x.call.Hold(len(file.Path)))
	})
	if err != nil {
		_, _ = io.CopyN(io.Discard, x.r.Body, maxDrained)
		return err
	}
	return x.reply(http.StatusOK, all)
}

// eachFile takes the body for one file, unless it is a form.
func eachFile(r *http.Request, write func(name string, content io.Reader) error) error {
	for name := range r.Header {
		if strings.HasPrefix(name, "X-Metadata-") {
			return notOffered("metadata for files")
		}
	}
	body, err := decompress(r)
	if err != nil {
		return err
	}
	named := r.URL.Query().Get("path")
	switch kind, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); {
	case kind == "multipart/form-data":
		return eachPart(body, parameters["boundary"], named, write)
	case kind != "application/octet-stream":
		return errkind.Invalid.Errorf("the Content-Type must be multipart/form-data or application/octet-stream")
	case named == "":
		return errkind.Invalid.Errorf("an upload that is not a form needs a path")
	}
	return write(named, body)
}

func decompress(r *http.Request) (io.Reader, error) {
	switch encoding := r.Header.Get("Content-Encoding"); encoding {
	case "", "identity":
		return r.Body, nil
	case "gzip":
		body, err := gzip.NewReader(r.Body)
		return body, unreadable(err)
	default:
		return nil, errkind.Invalid.Errorf("the Content-Encoding may be gzip, and not %.32q", encoding)
	}
}

// eachPart goes by the name of each file, unless the request has named the only one.
func eachPart(body io.Reader, boundary, named string, write func(name string, content io.Reader) error) error {
	bounded := &io.LimitedReader{R: body}
	form := multipart.NewReader(bounded, boundary)
	for count := 0; ; count++ {
		bounded.N = maxPartHeaderSize
		part, err := form.NextRawPart()
		switch {
		case bounded.N == 0:
			return errkind.TooLarge.Errorf("a part of the form has over %d KiB of headers", maxPartHeaderSize>>10)
		case err == io.EOF: // a form that is cut short wraps it
			return nil
		case err != nil:
			return unreadable(err)
		case count == maxFiles:
			return errkind.TooLarge.Errorf("an upload may have at most %d files", maxFiles)
		case count > 0 && named != "":
			return errkind.Invalid.Errorf("an upload with a path may have only one file")
		}
		_, parameters, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition")) // FileName drops the folders
		name := cmp.Or(named, parameters["filename"])
		if name == "" || part.FormName() != "file" {
			return errkind.Invalid.Errorf(`each part of the form must be named "file", and have a path`)
		}
		bounded.N = math.MaxInt64
		if err := write(name, part); err != nil {
			return err
		}
	}
}

// sentBody makes its failures the sender's.
type sentBody struct{ io.Reader }

func (b sentBody) Read(p []byte) (int, error) {
	count, err := b.Reader.Read(p)
	if !errors.Is(err, io.EOF) {
		err = unreadable(err)
	}
	return count, err
}
