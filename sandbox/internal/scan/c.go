package scan

import (
	"path"
	"strings"
)

var (
	// cNames count wherever they stand, since no program would choose them for something else.
	cNames = index(map[*rule]string{
		kernel: `init_module finit_module delete_module kexec_load open_by_handle_at pivot_root chroot setns
			iopl ioperm umount2 mknod swapon klogctl
			SYS_init_module SYS_finit_module SYS_kexec_load SYS_open_by_handle_at SYS_mount SYS_unshare
			SYS_setns SYS_bpf SYS_keyctl
			CLONE_NEWUSER CLONE_NEWNS CLONE_NEWNET CLONE_NEWPID`,
		privilege: `setuid seteuid setreuid setresuid setgid setresgid capset`,
		tracing:   `ptrace SYS_ptrace process_vm_readv process_vm_writev pidfd_getfd`,
		network:   `getaddrinfo gethostbyname AF_INET AF_INET6 AF_PACKET AF_NETLINK`,
		process: `execl execlp execle execv execvp execvpe execve execveat fexecve popen posix_spawn
			posix_spawnp vfork killpg`,
		nativeCode: `asm __asm __asm__ syscall dlopen dlsym mprotect PROT_EXEC memfd_create prctl`,
	})
	// cCalls are ordinary words too.
	cCalls = index(map[*rule]string{
		kernel:  `mount umount unshare reboot`,
		network: `socket`,
		process: `system fork kill daemon`,
	})
	cHeaders = index(map[*rule]string{
		kernel:  `sys/mount.h sys/io.h sys/reboot.h linux/module.h linux/bpf.h linux/kexec.h`,
		tracing: `sys/ptrace.h`,
		network: `sys/socket.h netinet netdb.h curl`,
	})
	cOpeners = strings.Fields(`fopen freopen open creat opendir unlink remove remove_all rename chmod chdir readlink`)
	cStreams = strings.Fields(`ifstream ofstream fstream`)
)

func scanC(l *lexer) {
	lexC(l)
	own := l.ownFunctions()
	for i, token := range l.tokens {
		switch {
		case l.is(i, "##", "%:%:") && !l.is(i+1, "__VA_ARGS__"):
			l.flag(dynamicCode, token)
		case l.is(i, "open") || l.is(i, cOpeners...) && !l.isMember(i):
			l.checkOpened(i + 1)
		case l.is(i, cStreams...):
			l.checkOpened(i + 1)
			l.checkOpened(i + 2)
		case token.kind != word || l.isMember(i) || own[token.text]:
		case l.includesAt(i):
			l.checkHeader(l.get(i + 1))
		case cNames[token.text] != nil:
			l.flag(cNames[token.text], token)
		case l.callsLibraryAt(i):
			l.flag(cCalls[token.text], token)
		}
	}
}

func (t tokens) includesAt(i int) bool {
	return t.is(i-1, "#", "%:") && t.is(i, "include", "include_next", "import", "embed")
}

// checkHeader also minds files that are no headers, since a compiler quotes them in its errors.
func (l *lexer) checkHeader(header token) {
	if header.kind != literal {
		l.add(dynamicCode, "a macro names the header", header.at)
		return
	}
	l.flag(pathRule(header.text), header)
	l.flag(cHeaders.covering(path.Clean(header.text), "/"), header)
}

// callsLibraryAt tells a call, or a macro that stands for one, from a variable or a member of that name.
func (t tokens) callsLibraryAt(i int) bool {
	switch {
	case t.is(i-2, "define") && t.isWord(i-1):
		return true
	case t.is(i-1, "::") && t.isWord(i-2) && !t.is(i-2, "std", "return", "else"):
		return false
	case t.is(i-1, ">") || t.isWord(i-1) && !t.is(i-1, "return", "else", "do"):
		return false // a declaration, as "Matrix system(n)"
	}
	return t.is(i+1, "(") || t.is(i-1, "(") && t.is(i+1, ")") && t.is(i+2, "(")
}
