package syscalls

import "slices"

// loginProbes are the calls of pam_keyinit, which `su -` and runuser load. It does without a keyring.
var loginProbes = []rule{
	when(watch, intIs(0, keyctlJoinSession), is(1, 0)),
	when(watch, intIs(0, keyctlGetKeyringID), intIs(1, sessionKeyring), intIs(2, 0)),
	when(watch, intIs(0, keyctlGetKeyringID), intIs(1, userSessionKeyring), intIs(2, 0)),
}

// IsLoginProbe reports whether a watched call is one that an ordinary change of user makes.
func IsLoginProbe(name string, args [6]uint64) bool {
	return name == "keyctl" && slices.ContainsFunc(loginProbes, func(r rule) bool { return r.applies(args) })
}
