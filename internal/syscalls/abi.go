package syscalls

// These are Linux's numbers, which are the same on amd64 and arm64. They are written out since clients on other
// systems import this package, and there the standard library has other values.
const (
	// Flags of clone.
	cloneThread    = 0x10000
	cloneNewNS     = 0x20000
	cloneNewCgroup = 0x2000000
	cloneNewUTS    = 0x4000000
	cloneNewIPC    = 0x8000000
	cloneNewUser   = 0x10000000
	cloneNewPID    = 0x20000000
	cloneNewNet    = 0x40000000

	// Flags of open, memfd_create and seccomp.
	oWronly            = 0x1
	oRdwr              = 0x2
	oCreat             = 0x40
	oTrunc             = 0x200
	mfdNoexecSeal      = 0x8
	seccompNewListener = 0x8

	// Requests of ioctl.
	tiocsti   = 0x5412
	tioclinux = 0x541c

	// Operations of keyctl, and the low halves of two negative ids.
	keyctlGetKeyringID = 0
	keyctlJoinSession  = 1
	sessionKeyring     = 1<<32 - 3
	userSessionKeyring = 1<<32 - 5

	// Socket families and protocols.
	afUnix           = 1
	afInet           = 2
	afInet6          = 10
	afNetlink        = 16
	afPacket         = 17
	afCAN            = 29
	afTIPC           = 30
	afBluetooth      = 31
	afALG            = 38
	afVsock          = 40
	afXDP            = 44
	netlinkRoute     = 0
	netlinkNetfilter = 12
	protoICMP        = 1
	protoTCP         = 6
	protoUDP         = 17
	protoICMPv6      = 58

	// Errors.
	eperm           = 1
	einval          = 22
	enotty          = 25
	enosys          = 38
	eprotonosupport = 93
	eafnosupport    = 97
)
