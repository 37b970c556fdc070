package install

import (
	"slices"

	"github.com/tailscale/hujson"
)

func find(object *hujson.Object, name string) *hujson.Value {
	for i := range object.Members {
		if textOf(&object.Members[i].Name) == name {
			return &object.Members[i].Value
		}
	}
	return nil
}

// set replaces a member in its place, or adds it at the end.
func set(object *hujson.Object, name string, value hujson.ValueTrimmed) *hujson.Value {
	if find(object, name) == nil {
		object.Members = append(object.Members, hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(name)}})
	}
	member := find(object, name)
	member.Value = value
	return member
}

func textOf(value *hujson.Value) string {
	if value != nil {
		if literal, ok := value.Value.(hujson.Literal); ok {
			return literal.String()
		}
	}
	return ""
}

func remove(object *hujson.Object, names ...string) {
	object.Members = slices.DeleteFunc(object.Members, func(m hujson.ObjectMember) bool {
		return slices.Contains(names, textOf(&m.Name))
	})
}
