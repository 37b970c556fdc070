package api

import (
	"cmp"
	"fmt"
	"go/types"
	"hardened/internal/released"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestReleasedGoNames(t *testing.T) {
	var exported []types.Object
	for _, pkg := range product(t) {
		scope := pkg.Types.Scope()
		for _, name := range scope.Names() {
			if object := scope.Lookup(name); object.Exported() && isPublic(pkg.Types) {
				exported = append(exported, object)
			}
		}
	}
	names := goNames{known: map[types.Type]string{}}
	for _, object := range exported {
		if typeName, ok := object.(*types.TypeName); ok && (!typeName.IsAlias() || names.known[types.Unalias(object.Type())] == "") {
			names.known[types.Unalias(object.Type())] = fullName(object)
		}
	}
	for _, object := range exported {
		names.addObject(fullName(object), object)
	}
	released.Check(t, "go", sorted(names.lines))
}

func isPublic(pkg *types.Package) bool {
	return pkg.Name() != "main" && !slices.Contains(strings.Split(pkg.Path(), "/"), "internal")
}

func fullName(object types.Object) string {
	return strings.TrimPrefix(object.Pkg().Path(), "hardened/") + "." + object.Name()
}

func isOurs(pkg *types.Package) bool {
	return pkg != nil && strings.HasPrefix(pkg.Path()+"/", "hardened/")
}

// goNames collects all that a program can name or reach.
type goNames struct {
	lines []string
	// known has the name that users have for each type, which may be an alias.
	known map[types.Type]string
}

func (n *goNames) add(format string, args ...any) {
	n.lines = append(n.lines, fmt.Sprintf(format, args...))
}

func (n *goNames) addObject(name string, object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		n.add("%s const %s = %s", name, n.spell(object.Type()), object.Val().ExactString())
	case *types.Var:
		n.add("%s var %s", name, n.spell(object.Type()))
	case *types.Func:
		n.add("%s %s", name, n.spell(object.Type()))
	case *types.TypeName:
		n.addType(name, object.Type())
	}
}

func (n *goNames) addType(name string, t types.Type) {
	if types.Comparable(t) {
		n.add("%s is comparable", name)
	}
	if fields, ok := t.Underlying().(*types.Struct); ok {
		n.add("%s type struct", name)
		n.addFields(name, fields)
	} else {
		n.add("%s type %s", name, n.spell(t.Underlying()))
	}
	for mark, receiver := range map[string]types.Type{"": t, "*": types.NewPointer(t)} {
		for method := range types.NewMethodSet(receiver).Methods() {
			if method.Obj().Exported() {
				n.add("%s%s.%s %s", name, mark, method.Obj().Name(), n.spell(method.Type()))
			}
		}
	}
}

func (n *goNames) addFields(name string, fields *types.Struct) {
	for i := range fields.NumFields() {
		field := fields.Field(i)
		if field.Exported() {
			n.add("%s.%s field %s", name, field.Name(), n.spell(field.Type()))
			n.addIfInternal(name+"."+field.Name(), field.Type())
		}
		if tag, ok := reflect.StructTag(fields.Tag(i)).Lookup("json"); ok {
			n.add("%s.%s json %s", name, field.Name(), tag)
		}
		if promoted, ok := field.Type().Underlying().(*types.Struct); ok && field.Embedded() {
			n.addFields(name, promoted)
		}
	}
}

// addIfInternal is for a field's type, which users can reach even where they cannot name it.
func (n *goNames) addIfInternal(name string, t types.Type) {
	switch t := types.Unalias(t).(type) {
	case interface{ Elem() types.Type }:
		n.addIfInternal(name, t.Elem())
	case *types.Named:
		if isOurs(t.Obj().Pkg()) && n.known[t] == "" {
			n.addType(name, t)
		}
	}
}

// spell leaves out what may change: the names of parameters, and where one of our own types is defined.
func (n *goNames) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		if !isOurs(t.Obj().Pkg()) {
			return t.String()
		}
		return cmp.Or(n.known[t], "internal")
	case *types.Pointer:
		return "*" + n.spell(t.Elem())
	case *types.Slice:
		return "[]" + n.spell(t.Elem())
	case *types.Map:
		return "map[" + n.spell(t.Key()) + "]" + n.spell(t.Elem())
	case *types.Signature:
		parameters := n.spellAll(t.Params())
		if t.Variadic() {
			parameters += "..."
		}
		return fmt.Sprintf("func(%s) (%s)", parameters, n.spellAll(t.Results()))
	default:
		return t.String()
	}
}

func (n *goNames) spellAll(tuple *types.Tuple) string {
	var spelt []string
	for each := range tuple.Variables() {
		spelt = append(spelt, n.spell(each.Type()))
	}
	return strings.Join(spelt, ", ")
}
