package policy

import (
	"cmp"
	"encoding/json"
)

// FixValue is a [Fix] that can be compared with ==, as the records that hold one can. The zero value is no fix.
// In JSON it is the Fix itself.
type FixValue struct{ encoded string }

// Value returns the fix as it is now.
func (f *Fix) Value() FixValue {
	if f == nil {
		return FixValue{}
	}
	encoded, _ := json.Marshal(f) // it has only strings and booleans
	return FixValue{string(encoded)}
}

// Get returns a copy of the fix, or nil.
func (v FixValue) Get() (fix *Fix) {
	_ = json.Unmarshal([]byte(v.encoded), &fix)
	return fix
}

// MarshalJSON implements [json.Marshaler].
func (v FixValue) MarshalJSON() ([]byte, error) { return []byte(cmp.Or(v.encoded, "null")), nil }

// UnmarshalJSON implements [json.Unmarshaler].
func (v *FixValue) UnmarshalJSON(data []byte) error {
	var fix *Fix
	err := json.Unmarshal(data, &fix)
	*v = fix.Value()
	return err
}
