// Package codes names each kind of denial, refusal and kill. Programs go by the code, and never by our sentences.
//
// The values are stored in the audit log, so none may change. Each code needs a row in integration/fixes.
package codes

// Code is a kind of denial, refusal or kill.
type Code string

// What a request is refused for. The container or the exec does not start.
const (
	Privileged    Code = "privileged"
	Capability    Code = "capability"
	Device        Code = "device"
	Mount         Code = "mount"
	Volume        Code = "volume" // the filesystem mode does not fit the request's mounts
	HostNamespace Code = "host_namespace"
	UserNamespace Code = "user_namespace"
	PrivateUsers  Code = "private_users"  // the request cannot have a private user namespace
	NoIDs         Code = "no_ids"         // every range of ids is taken
	NewPrivileges Code = "new_privileges" // the permit cannot be combined with another key
	Ceiling       Code = "ceiling"
	Uncapped      Code = "uncapped" // a setting that would get round a cap
	Descriptor    Code = "descriptor"
	Terminal      Code = "terminal"
	PlainSecret   Code = "plain_secret"
	MayRequest    Code = "may_request"
	Profile       Code = "profile"
	ConfigMistake Code = "config_mistake"
	Isolation     Code = "isolation"
	NoScope       Code = "no_scope"
	Arguments     Code = "arguments"
	EarlyExec     Code = "early_exec"
	Loosening     Code = "loosening" // a caller of the sandbox service asked for more than its profile has
	Invalid       Code = "invalid"   // the request itself is wrong
	Node          Code = "node"      // the machine lacks something
	Failed        Code = "failed"    // no rule forbids it, but it went wrong, as when the image lacks the program
)

// What a running container is denied, or killed for.
const (
	Syscall       Code = "syscall"
	AbsentSyscall Code = "absent_syscall"
	FatalSyscall  Code = "fatal_syscall"
	ForeignABI    Code = "foreign_abi"
	Loader        Code = "loader"
	Program       Code = "program"
	Setuid        Code = "setuid"
	OneProgram    Code = "one_program"
	Write         Code = "write"
	Memory        Code = "memory"
	Tasks         Code = "tasks"
	Budget        Code = "budget"  // its subject is the budget's key
	Idle          Code = "idle"    // a created sandbox went unused for sandbox.idle_time
	Expired       Code = "expired" // a lasting sandbox reached the timeout that its caller gave it
	Killed        Code = "killed"  // a caller of the sandbox service ended a lasting sandbox
	Patterns      Code = "patterns"
	Escalation    Code = "escalation" // a critical indicator
	Overflow      Code = "overflow"   // stands for the denials that a report has no room for
)

// What the egress programs and the gate deny.
const (
	Address          Code = "address"
	ForbiddenAddress Code = "forbidden_address"
	Protocol         Code = "protocol" // neither TCP nor UDP
	Lookup           Code = "lookup"
	RecordType       Code = "record_type"
	UDPByName        Code = "udp_by_name"
	Connection       Code = "connection"
	PrivateAddress   Code = "private_address"
	StaleAddress     Code = "stale_address"
	OtherName        Code = "other_name" // a connection did not name the host that it was made to
	Request          Code = "request"
	Purpose          Code = "purpose"
	Framing          Code = "framing"
	OtherKey         Code = "other_key"
	StrayPlaceholder Code = "stray_placeholder"
	Withheld         Code = "withheld"
	Distrusted       Code = "distrusted"
	Unverified       Code = "unverified"
	GateLimit        Code = "gate_limit"
	GateEnded        Code = "gate_ended"
)
