package syscalls

import (
	"slices"
)

// reported returns the forms of an absent call that a user would want to hear of. The monitor fails them with the
// table's own error, and the kernel with ENOSYS if there is no monitor. Each rule is compiled at every start, and each
// call costs a round trip, so there are few, and none that programs make in a loop, such as clone3 and mbind.
func reported(name string) []rule {
	switch name {
	case "io_uring_setup", "get_mempolicy", "modify_ldt", "mq_notify", "vmsplice":
		return []rule{when(report(enosys))}
	case "socket":
		return []rule{
			when(report(eafnosupport), is(0, afPacket)),
			when(report(eafnosupport), hasBits(0, ^uint64(7), 24)),  // 24 to 31, with CAN and Bluetooth
			when(report(eafnosupport), hasBits(0, ^uint64(31), 32)), // 32 to 63, with ALG, VSOCK and XDP
			when(report(eprotonosupport), is(0, afNetlink), intIs(2, netlinkNetfilter)),
		}
	}
	return nil
}

// WithCompanions returns the calls that a profile must permit for one of them to be of use.
func WithCompanions(name string) []string {
	switch name {
	case "io_uring_setup":
		return []string{name, "io_uring_enter", "io_uring_register"}
	case "get_mempolicy":
		return []string{name, "set_mempolicy", "mbind"}
	}
	return []string{name}
}

// report notifies the monitor, which answers with an error.
func report(errno uint) action { return action{watch.kind, errno} }

// withReports has the monitor fail those forms of a call that are reported, unless the call is permitted.
func (s ruleSet) withReports(name string) ruleSet {
	rules := reported(name)
	if rules == nil || s.otherwise == allow {
		return s
	}
	return ruleSet{append(rules, s.rules...), s.otherwise}
}

// ReportedError returns the error for a call that the monitor was told of, if it is an absent one.
func ReportedError(name string, args [6]uint64) (errno uint, isAbsent bool) {
	for _, r := range reported(name) {
		if r.applies(args) {
			return r.action.errno, true
		}
	}
	return 0, false
}

func (r rule) applies(args [6]uint64) bool {
	return !slices.ContainsFunc(r.conditions, func(c condition) bool { return !c.holds(args) })
}

func (c condition) holds(args [6]uint64) bool {
	return c.negated != slices.ContainsFunc(c.anyOf, func(p pattern) bool { return args[c.arg]&p.mask == p.value })
}
