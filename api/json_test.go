package api

import (
	"cmp"
	"go/ast"
	"go/types"
	"hardened/internal/released"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/types/typeutil"
)

// unpromised are the packages whose JSON no user sees and nothing stores.
var unpromised = []string{"model", "gateapi"}

// An object is known by its fields alone, so that its Go type can move or be renamed. It may gain fields.
func TestReleasedJSONObjects(t *testing.T) {
	var lines []string
	for pkg, node := range nodes[*ast.StructType](t) {
		fields := pkg.TypesInfo.TypeOf(node).(*types.Struct)
		if slices.ContainsFunc(node.Fields.List, hasJSONTag) && !slices.Contains(unpromised, pkg.Name) {
			lines = append(lines, strings.Join(sorted(jsonFields(fields)), " "))
		}
	}
	released.CheckFunc(t, "json", sorted(lines), func(released, current string) bool {
		has := strings.Fields(current)
		return !slices.ContainsFunc(strings.Fields(released), func(field string) bool { return !slices.Contains(has, field) })
	})
}

func hasJSONTag(field *ast.Field) bool {
	return field.Tag != nil && strings.Contains(field.Tag.Value, `json:"`)
}

func jsonName(fields *types.Struct, i int) string {
	name, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ",")
	return name
}

func jsonFields(fields *types.Struct) (found []string) {
	for i := range fields.NumFields() {
		field, name := fields.Field(i), jsonName(fields, i)
		promoted, isStruct := pointee(field.Type()).Underlying().(*types.Struct)
		switch {
		case name == "" && field.Embedded() && isStruct:
			found = append(found, jsonFields(promoted)...)
		case name != "-" && field.Exported():
			found = append(found, cmp.Or(name, field.Name())+":"+jsonType(field.Type()))
		}
	}
	return found
}

func pointee(t types.Type) types.Type {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		return pointer.Elem()
	}
	return t
}

func hasMethod(t types.Type, name string) bool {
	return types.NewMethodSet(types.NewPointer(t)).Lookup(nil, name) != nil
}

func jsonType(t types.Type) string {
	t = pointee(t)
	if hasMethod(t, "MarshalText") {
		return "string"
	}
	switch t := t.Underlying().(type) {
	case *types.Basic:
		if t.Info()&types.IsNumeric != 0 {
			return "number"
		}
		return t.Name()
	case *types.Map:
		return "{" + jsonType(t.Elem()) + "}"
	case interface{ Elem() types.Type }:
		if types.Identical(t.Elem(), types.Typ[types.Byte]) {
			return "bytes"
		}
		return "[" + jsonType(t.Elem()) + "]"
	}
	return "object"
}

// Without a tag, a field's Go name would be part of a stored format.
func TestAllThatTheKeeperStoresHasTags(t *testing.T) {
	stored := 0
	for pkg, call := range nodes[*ast.CallExpr](t) {
		callee := typeutil.StaticCallee(pkg.TypesInfo, call)
		if callee != nil && callee.Pkg().Name() == "keeper" && callee.Name() == "Put" {
			stored++
			checkTags(t, pkg.TypesInfo.TypeOf(call.Args[1]), map[types.Type]bool{})
		}
	}
	if stored == 0 {
		t.Error("found nothing that is stored")
	}
}

func checkTags(t *testing.T, stored types.Type, seen map[types.Type]bool) {
	if seen[stored] || hasMethod(stored, "MarshalText") || hasMethod(stored, "MarshalJSON") {
		return
	}
	seen[stored] = true
	switch shape := stored.Underlying().(type) {
	case interface{ Elem() types.Type }:
		checkTags(t, shape.Elem(), seen)
	case *types.Struct:
		for i := range shape.NumFields() {
			field, name := shape.Field(i), jsonName(shape, i)
			if name == "-" || !isOurs(field.Pkg()) || !field.Exported() && !field.Embedded() {
				continue
			}
			if name == "" && !field.Embedded() {
				t.Errorf("the keeper stores %s of %s, which has no JSON tag", field.Name(), stored)
			}
			checkTags(t, field.Type(), seen)
		}
	}
}
