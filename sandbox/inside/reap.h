// gVisor keeps /dev in its own memory, so the socket needs no writable root and is in no snapshot.
#define SUDO_SOCKET "/dev/hardened-sudo"
#define SUDO_GROUP "sudo"
// The command that serves one connection to that socket, which is its stdin.
#define SUDO_SESSION "sudo-session"
