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

func scanGo(text string, found *findings) {
	t := lexGo(text)
	imported := imports{}
	isImporting := false
	for i, token := range t {
		switch {
		case t.is(i, "import", "func", "var", "const", "type"):
			isImporting = token.text == "import"
		case isImporting && token.kind == literal:
			found.add(goPackages.covering(token.text, "/"), token.text, token.at)
			name := path.Base(token.text)
			if t.is(i-1, ".") || t.isWord(i-1) && !t.is(i-1, "import") {
				name = t[i-1].text
			}
			if name == "." && token.text == "os" {
				found.add(dynamicCode, "os is imported without a name", token.at)
			}
			imported[name] = token.text
		case token.kind == word && t.is(i+1, ".") && imported[token.text] != "":
			name := imported.resolve(token.text + "." + t.get(i+2).text)
			found.add(goNames[name], name, token.at)
			if t.is(i+2, goOpeners...) {
				t.checkOpened(i+3, found)
			}
		}
	}
}

func lexGo(source string) (all tokens) {
	file := gotoken.NewFileSet().AddFile("", -1, len(source))
	var s scanner.Scanner
	s.Init(file, []byte(source), nil, 0)
	for {
		position, kind, text := s.Scan()
		next := token{symbol, kind.String(), file.Offset(position)}
		switch {
		case kind == gotoken.EOF:
			return all
		case kind == gotoken.IDENT || kind.IsKeyword():
			next.kind = word
			next.text = text
		case kind == gotoken.STRING:
			next.kind = literal
			next.text, _ = strconv.Unquote(text) // the compiler will refuse a bad one
		}
		all = append(all, next)
	}
}
