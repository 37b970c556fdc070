package broker

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const shortestForm = 8 // anything shorter would turn up by chance

// Mask hides secrets behind as many asterisks, so that lengths and frames stay valid.
type Mask struct {
	forms [][]byte
	// unguessable is how many of the first forms have no part that the workload chose.
	unguessable int
	longest     int
}

// NewMask hides each secret as it is, and as a URL, JSON, hex or Base64 would spell it.
func NewMask(secrets ...string) *Mask {
	m := &Mask{}
	for _, secret := range secrets {
		m.add(secret)
		quoted, _ := json.Marshal(secret)
		inJSON := string(quoted[1 : len(quoted)-1])
		forms := []string{
			url.QueryEscape(secret), url.PathEscape(secret), inJSON, strings.ReplaceAll(inJSON, "/", `\/`),
			hex.EncodeToString([]byte(secret)),
		}
		// Base64 spells three bytes at a time, and the secret may begin anywhere among them.
		for skip := range min(3, len(secret)) {
			whole := []byte(secret[skip : skip+(len(secret)-skip)/3*3])
			forms = append(forms, base64.StdEncoding.EncodeToString(whole), base64.URLEncoding.EncodeToString(whole))
		}
		for _, form := range forms {
			if len(form) >= shortestForm {
				m.add(form)
			}
		}
	}
	m.unguessable = len(m.forms)
	return m
}

func (m *Mask) add(form string) {
	if form != "" && !slices.ContainsFunc(m.forms, func(known []byte) bool { return string(known) == form }) {
		m.forms = append(m.forms, []byte(form))
		m.longest = max(m.longest, len(form))
	}
}

// cover blanks in shown whatever is secret in raw, which is as long.
func (m *Mask) cover(shown, raw []byte) {
	for _, form := range m.forms {
		for from := 0; ; from++ {
			at := bytes.Index(raw[from:], form)
			if at < 0 {
				break
			}
			from += at
			for i := range form {
				shown[from+i] = '*'
			}
		}
	}
}

func (m *Mask) isIn(text []byte) bool {
	return slices.ContainsFunc(m.forms, func(form []byte) bool { return bytes.Contains(text, form) })
}

// Text returns a text without the secrets.
func (m *Mask) Text(text string) string {
	shown := []byte(text)
	m.cover(shown, []byte(text))
	return string(shown)
}

// Header removes the secrets from a header.
func (m *Mask) Header(header http.Header) {
	for name, values := range header {
		for i, value := range values {
			values[i] = m.Text(value)
		}
		// A name has had its case changed on the way.
		lower := bytes.ToLower([]byte(name))
		if slices.ContainsFunc(m.forms, func(form []byte) bool { return bytes.Contains(lower, bytes.ToLower(form)) }) {
			delete(header, name)
		}
	}
}
