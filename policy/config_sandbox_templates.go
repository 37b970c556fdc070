package policy

import (
	"fmt"
	"hardened/policy/internal/quantity"
	"hardened/policy/internal/tomltree"
	"regexp"
	"strings"
)

// BaseTemplate is always there. Unless it is given an image, it is the toolchain.
const BaseTemplate = "base"

// Template is what a lasting sandbox starts from.
type Template struct {
	// Image is a name in a registry, or the absolute path of an archive.
	Image string `json:"image,omitempty"`
	// Profile is for a sandbox whose caller names none.
	Profile string `json:"profile,omitempty"`
}

const (
	defaultImageSize  = 64 << 30
	defaultImageFiles = 4_000_000
)

// TrustVariables lists the variables by which programs come to trust a gate.
func TrustVariables() (names []string) {
	for _, known := range trustVariables {
		names = append(names, known[0])
	}
	return names
}

func (d *draft) readTemplate(table *tomltree.Key) error {
	if !isName(table.Name) {
		return table.Errorf("a template's name is %s", nameRule)
	}
	t := d.sandbox.Templates[table.Name]
	err := table.Read(tomltree.Readers{
		"image":   into(&t.Image, text(parseTemplateImage)),
		"profile": into(&t.Profile, d.readProfileName),
	})
	if err != nil {
		return err
	}
	if t.Image == "" && table.Name != BaseTemplate {
		return table.Errorf(`a template needs an image, such as image = "python:3.13"`)
	}
	d.sandbox.Templates[table.Name] = t
	return nil
}

func (d *draft) readProfileName(key *tomltree.Key) (string, error) {
	name, err := key.Text()
	return d.refer(key, name).name, err
}

// parseTemplateImage does not quote a wrong name, which may have a login in it.
func parseTemplateImage(text string) (string, error) {
	const (
		host = `(([\w.-]+|\[[0-9a-fA-F:]+\])(:\d+)?/)?`
		name = `^` + host + `[a-z0-9][a-z0-9._/-]*(:\w[\w.-]*)?(@sha256:[0-9a-f]{64})?$`
	)
	if strings.HasPrefix(text, "/") {
		return parseHostPath(text)
	}
	if !regexp.MustCompile(name).MatchString(text) || text[0] == '.' || strings.HasSuffix(text, ".tar") {
		return "", fmt.Errorf("must be an image's name, such as %q, or the absolute path of an archive", "python:3.13")
	}
	return text, nil
}

// size reads a number of bytes above zero. A percentage is a share of whole, if there is one.
func size(whole int64) reader[int64] {
	return func(key *tomltree.Key) (int64, error) {
		value, err := quantity.Bytes.Parse(quantityText(key), whole)
		if err != nil {
			return 0, key.Errorf("%v", err)
		}
		if value == 0 {
			return 0, key.Errorf(`must be a size above zero, such as "8GiB"`)
		}
		return value, nil
	}
}
