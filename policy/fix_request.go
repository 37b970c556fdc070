package policy

import (
	"encoding/json"
	"errors"
	"hardened/policy/internal/tomltree"
	"slices"
)

// addFurtherFixes makes a refusal's fix permit the whole request, so that one round is enough. It plans the request
// again under the fix, and takes in the next refusal's. Those plans are thrown away.
func (p *Profile) addFurtherFixes(first *Refusal, request Request, node Node) {
	const most = 8
	fix := first.Fix
	if len(valueOf(fix).Edits) == 0 {
		return
	}
	seen := []string{first.What}
	for range most {
		_, err := p.with(fix, node).plan(request, node)
		next, isRefused := errors.AsType[*Refusal](err)
		if !isRefused || slices.Contains(seen, next.What) {
			break
		}
		seen = append(seen, next.What)
		if len(valueOf(next.Fix).Edits) == 0 {
			fix.Advice = join("; ", fix.Advice, "even so it would be "+next.Error())
			break
		}
		for _, edit := range next.Fix.Edits {
			fix.Edits = merge(fix.Edits, edit)
		}
		if next.Fix.InPlace == "" {
			fix.InPlace = ""
		}
		fix.Advice = join("; ", fix.Advice, "that also permits "+next.What)
	}
	first.Hint = fix.String()
}

// with returns a copy of the profile as it would be with a fix saved. It leaves out what it cannot read.
func (p *Profile) with(fix *Fix, node Node) *Profile {
	d := newDraft(node)
	_ = d.read(tomltree.Readers{"exceptions": d.readExceptions}, "", []byte(DropIn([]*Fix{fix})))
	// Other containers have the same profile, so the copy must share no part of it.
	var fixed Profile
	encoded, _ := json.Marshal(p)
	_ = json.Unmarshal(encoded, &fixed)
	for _, e := range d.exceptions {
		_ = e.applyTo(&fixed)
	}
	return &fixed
}
