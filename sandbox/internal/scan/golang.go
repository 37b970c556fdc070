package scan

import (
	"go/scanner"
	gotoken "go/token"
	"path"
	"strconv"
	"strings"
)

var (
	goPackages = index(map[*rule]string{
		network:     `net crypto/tls log/syslog`,
		process:     `os/exec`,
		dynamicCode: `plugin`,
		nativeCode:  `C unsafe syscall golang.org/x/sys`,
		nil:         `net/url net/netip net/mail`,
	})
	goNames = index(map[*rule]string{
		kernel: `syscall.Mount syscall.Unmount syscall.Unshare syscall.Chroot syscall.PivotRoot syscall.Reboot
			syscall.Mknod
			syscall.CLONE_NEWUSER syscall.CLONE_NEWNS syscall.SYS_INIT_MODULE syscall.SYS_KEXEC_LOAD`,
		privilege: `syscall.Setuid syscall.Seteuid syscall.Setreuid syscall.Setresuid syscall.Setgid`,
		tracing:   `syscall.PtraceAttach syscall.PtracePeekData syscall.PtracePokeData syscall.SYS_PTRACE`,
		process:   `os.StartProcess os.FindProcess syscall.Exec syscall.ForkExec syscall.Kill`,
	})
	goOpeners = strings.Fields(`Open OpenFile Create ReadFile WriteFile ReadDir RemoveAll Chmod Chdir Readlink
			Walk WalkDir`)
)

func scanGo(l *lexer) {
	lexGo(l)
	imported := imports{}
	isImporting := false
	for i, token := range l.tokens {
		switch {
		case l.is(i, "import", "func", "var", "const", "type"):
			isImporting = token.text == "import"
		case isImporting && token.kind == literal:
			l.flag(goPackages.covering(token.text, "/"), token)
			name := path.Base(token.text)
			if l.is(i-1, ".") || l.isWord(i-1) && !l.is(i-1, "import") {
				name = l.tokens[i-1].text
			}
			if name == "." && token.text == "os" {
				l.add(dynamicCode, "os is imported without a name", token.at)
			}
			imported[name] = token.text
		case token.kind == word && l.is(i+1, ".") && imported[token.text] != "":
			name := imported.resolve(token.text + "." + l.get(i+2).text)
			l.add(goNames[name], name, token.at)
			if l.is(i+2, goOpeners...) {
				l.checkOpened(i + 3)
			}
		}
	}
}

func lexGo(l *lexer) {
	file := gotoken.NewFileSet().AddFile("", -1, len(l.text))
	var s scanner.Scanner
	s.Init(file, []byte(l.text), nil, 0)
	for {
		position, kind, text := s.Scan()
		switch at := file.Offset(position); {
		case kind == gotoken.EOF:
			return
		case kind == gotoken.IDENT || kind.IsKeyword():
			l.emit(word, text, at)
		case kind == gotoken.STRING:
			content, _ := strconv.Unquote(text) // the compiler will refuse a bad one
			l.emit(literal, content, at)
		default:
			l.emit(symbol, kind.String(), at)
		}
	}
}
