package render

import (
	"hardened/policy"
	"strings"
)

// droppedCapability names the capability that a change dropped, if any. The first release recorded only its words,
// which can no longer change. Nothing else reads our own English.
func droppedCapability(change policy.Change) string {
	if name, ok := strings.CutPrefix(change.What, "dropped CAP_"); ok && change.Field == "" {
		return "CAP_" + name
	}
	return change.Subject
}
