package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/internal/plaintext"
	"slices"

	"github.com/tailscale/hujson"
)

// registerWithDocker edits daemon.json as a tree, which keeps the order and the spelling of all that is not ours.
func registerWithDocker(config []byte, handlers []handler) ([]byte, error) {
	if config = bytes.TrimSpace(plaintext.Decode(config)); len(config) == 0 {
		config = []byte("{}")
	}
	tree, err := hujson.Parse(config)
	if err != nil {
		return nil, fmt.Errorf("not valid JSON: %w", err)
	}
	top, ok := tree.Value.(*hujson.Object)
	if !ok || !tree.IsStandard() {
		return nil, errors.New("not a plain JSON object, which is all that Docker reads")
	}
	if tree.Find("/runtimes") == nil {
		top.Members = append(top.Members, member("runtimes", &hujson.Object{}))
	}
	runtimes, ok := tree.Find("/runtimes").Value.(*hujson.Object)
	if !ok {
		return nil, errors.New(`"runtimes" is not an object`)
	}

	runtimes.Members = slices.DeleteFunc(runtimes.Members, func(m hujson.ObjectMember) bool { return isOurs(textOf(&m.Name)) })
	for _, h := range handlers {
		entry, err := json.Marshal(struct {
			Path  string   `json:"path"`
			Flags []string `json:"runtimeArgs,omitempty"`
		}{h.program, h.flags})
		if err != nil {
			return nil, err
		}
		runtimes.Members = append(runtimes.Members, member(h.name, hujson.Literal(entry)))
	}
	if name := textOf(tree.Find("/default-runtime")); isOurs(name) && !slices.ContainsFunc(handlers, func(h handler) bool { return h.name == name }) {
		return nil, fmt.Errorf("%q is the default-runtime; choose another first, knowing that containers then get no floor", name)
	}
	if len(runtimes.Members) == 0 {
		top.Members = slices.DeleteFunc(top.Members, func(m hujson.ObjectMember) bool { return textOf(&m.Name) == "runtimes" })
	}
	if len(top.Members) == 0 {
		return nil, nil
	}
	for _, object := range []*hujson.Object{top, runtimes} {
		if last := len(object.Members) - 1; last >= 0 {
			object.Members[last].Value.AfterExtra = nil // anything else stands for a trailing comma
		}
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, tree.Pack(), "", "  "); err != nil {
		return nil, err
	}
	return append(indented.Bytes(), '\n'), nil
}

func member(name string, value hujson.ValueTrimmed) hujson.ObjectMember {
	return hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(name)}, Value: hujson.Value{Value: value}}
}

func textOf(value *hujson.Value) string {
	if value != nil {
		if literal, ok := value.Value.(hujson.Literal); ok {
			return literal.String()
		}
	}
	return ""
}
