package scan

import (
	"path"
	"regexp"
	"strings"
)

var (
	knownPaths = index(map[*rule]string{
		secrets: `/etc/shadow /etc/gshadow /etc/passwd /etc/sudoers /etc/hardened /root /run/secrets
			/run/hardened /run/containerd /run/docker.sock
			/proc/1 /proc/sys /proc/kcore /proc/kallsyms /proc/sysrq-trigger /sys/fs/cgroup /sys/kernel /dev/mem
			/dev/kmem /dev/kmsg /dev/port`,
		network:     `/dev/tcp /dev/udp`,
		systemFiles: `/ .. /etc /proc /sys /dev /run /var /home /boot /mnt`,
		nil: `/dev/stdin /dev/stdout /dev/stderr /dev/fd /dev/null /dev/zero /dev/random /dev/urandom /dev/tty /dev/shm
			/var/tmp /proc/self/fd`,
	})
	keyFolder = regexp.MustCompile(`(^|/)\.(ssh|aws|kube|docker|gnupg)(/|$)`)
)

// pathRule is for a file that a program opens by name.
func pathRule(name string) *rule {
	name = path.Clean(name)
	if keyFolder.MatchString(name) {
		return secrets
	}
	if strings.HasPrefix(name, "/var/run/") {
		name = strings.TrimPrefix(name, "/var")
	}
	return knownPaths.covering(name, "/")
}

// checkOpened looks at the file's name in a call whose arguments start at i. Elsewhere a path is only a string.
func (l *lexer) checkOpened(i int) {
	if name := l.get(i + 1); l.is(i, "(") && name.kind == literal {
		l.flag(pathRule(name.text), name)
	}
}
