package bundle

import (
	"fmt"
	"reflect"
	"strings"
)

const (
	maxEntries = 4096
	// maxText is the kernel's limit on a path.
	maxText = 4096
	// maxAnnotations is four times what Kubernetes allows a pod, since engines add their own.
	maxAnnotations = 1 << 20
)

// CheckSize bounds each list, table and text in one of the OCI's types, before anything is done for any of them.
// It goes by reflection, so that a field that the OCI adds is bounded too. The name is for the error.
func CheckSize(name string, document any) error {
	if field, excess := findExcess(reflect.ValueOf(document)); excess != "" {
		return fmt.Errorf("%s: %s has %s", name, strings.TrimPrefix(field, "."), excess)
	}
	return nil
}

// findExcess returns the path of the first field that is too large, and by what.
func findExcess(value reflect.Value) (field, excess string) {
	switch value.Kind() {
	case reflect.Pointer:
		return findExcess(value.Elem())
	case reflect.String:
		return "", beyond(value.Len(), maxText, "bytes")
	case reflect.Struct:
		return findExcessInFields(value)
	case reflect.Slice, reflect.Map:
		if excess = beyond(value.Len(), maxEntries, "entries"); excess != "" {
			return "", excess
		}
		for key, entry := range value.Seq2() {
			if _, excess = findExcess(key); excess != "" {
				return "", "a key of " + excess
			}
			if field, excess = findExcess(entry); excess != "" {
				return fmt.Sprintf("[%#v]%s", key, field), excess
			}
		}
	}
	return "", ""
}

func findExcessInFields(parent reflect.Value) (field, excess string) {
	for declared, value := range parent.Fields() {
		name, _, _ := strings.Cut(declared.Tag.Get("json"), ",")
		switch {
		case value.Type() == reflect.TypeFor[[]string]() && (name == "args" || name == "env"), name == "additionalGids":
			// The kernel has limits of its own for these, and real workloads come near them.
		case name == "annotations":
			excess = annotationsExcess(value.Interface().(map[string]string))
		default:
			field, excess = findExcess(value)
		}
		if excess != "" {
			return "." + name + field, excess
		}
	}
	return "", ""
}

func annotationsExcess(annotations map[string]string) string {
	if excess := beyond(len(annotations), maxEntries, "entries"); excess != "" {
		return excess
	}
	size := 0
	for name, value := range annotations {
		size += len(name) + len(value)
	}
	return beyond(size, maxAnnotations, "bytes")
}

func beyond(size, most int, unit string) string {
	if size <= most {
		return ""
	}
	return fmt.Sprintf("%d %s, and the most is %d", size, unit, most)
}
