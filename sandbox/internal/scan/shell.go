package scan

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxScriptSize is lower than MaxSourceSize, since a script is parsed whole, twice and by recursion.
const maxScriptSize = 64 << 10

var (
	shellCommands = index(map[*rule]string{
		kernel: `mount umount unshare nsenter chroot pivot_root insmod rmmod modprobe sysctl mknod reboot
			shutdown iptables nft docker ctr kubectl`,
		privilege:   `sudo su doas setcap capsh setpriv`,
		tracing:     `strace ltrace gdb`,
		network:     `curl wget nc ncat netcat socat ssh scp sftp telnet ftp ping dig nslookup nmap rsync`,
		process:     `kill pkill killall crontab`,
		dynamicCode: `eval source . alias sh bash dash zsh busybox python python3 perl ruby node php`,
	})
	// wrappers run the command that follows their options.
	wrappers = strings.Fields(`command builtin exec env nice nohup setsid stdbuf time timeout xargs`)
	// fileCommands take files as arguments. To others, such as echo or sed, a path may be only text.
	fileCommands = strings.Fields(`cat tac head tail less more od xxd strings base64 wc sort cp mv rm ln ls find
			cd chmod chown tar tee touch grep`)
)

// scanShell reads a script as both bash and sh would, since they part strings from code differently.
func scanShell(l *lexer) {
	if len(l.text) > maxScriptSize {
		l.add(unread, fmt.Sprintf("it is over %d KiB", maxScriptSize>>10), 0)
		return
	}
	isRead := false
	for _, dialect := range []syntax.LangVariant{syntax.LangBash, syntax.LangPOSIX} {
		isRead = (&shellScan{found: l.findings}).read(l.text, dialect) || isRead
	}
	if !isRead {
		l.add(unread, "it has a syntax error, and a shell runs what comes before one", 0)
	}
}

type shellScan struct {
	found *findings
	// functions are the latest definitions of the script's own.
	functions map[string]*syntax.FuncDecl
}

func (s *shellScan) read(text string, dialect syntax.LangVariant) bool {
	// The statements before an error count too. They are walked last, once their here-documents have been read.
	var statements []*syntax.Stmt
	isWhole := true
	for statement, err := range syntax.NewParser(syntax.Variant(dialect)).StmtsSeq(strings.NewReader(text)) {
		isWhole = isWhole && err == nil
		if isWhole {
			statements = append(statements, statement)
		}
	}
	s.functions = map[string]*syntax.FuncDecl{}
	for _, statement := range statements {
		syntax.Walk(statement, s.visit)
	}
	return isWhole
}

func (s *shellScan) visit(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.FuncDecl:
		if node.Name != nil {
			s.functions[node.Name.Value] = node
		}
	case *syntax.CallExpr:
		s.checkCommand(node.Args)
	case *syntax.Redirect:
		if node.Op != syntax.Hdoc && node.Op != syntax.DashHdoc && node.Op != syntax.WordHdoc {
			s.checkFile(node.Word)
		}
	case *syntax.BinaryCmd:
		if node.Op == syntax.Pipe && s.isRecursion(node.X) && s.isRecursion(node.Y) {
			s.add(forkBomb, "a function is piped into itself", node.Y)
		}
	}
	return true
}

func (s *shellScan) checkCommand(words []*syntax.Word) {
	for isWrapped := false; len(words) > 0; words = words[1:] {
		text, isFixed := spell(words[0].Parts)
		switch name := path.Base(text); {
		case isWrapped && isFixed && text == "-v":
			return // "command -v" only looks
		case isWrapped && (strings.IndexAny(text, "-{0123456789") == 0 || strings.Contains(text, "=")):
		case !isFixed || text != "[" && strings.ContainsAny(text, "*?[{"):
			s.add(dynamicCode, "a command that is chosen as it runs", words[0])
			return
		case slices.Contains(wrappers, name):
			isWrapped = true
		case !isWrapped && s.functions[text] != nil:
			return
		default:
			s.add(shellCommands[name], name, words[0])
			s.checkArguments(name, words[1:])
			return
		}
	}
}

func (s *shellScan) checkArguments(command string, arguments []*syntax.Word) {
	if !slices.Contains(fileCommands, command) {
		return
	}
	skipsPattern := command == "grep"
	for _, argument := range arguments {
		if skipsPattern {
			skipsPattern = strings.HasPrefix(argument.Lit(), "-")
		} else {
			s.checkFile(argument)
		}
	}
}

func (s *shellScan) checkFile(name *syntax.Word) {
	text, _ := spell(name.Parts)
	s.add(pathRule(strings.TrimSuffix(text, "*")), text, name)
}

// isRecursion says whether a statement calls, with no arguments that could end it, the function that it is in.
func (s *shellScan) isRecursion(statement *syntax.Stmt) bool {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) != 1 {
		return false
	}
	function := s.functions[call.Args[0].Lit()]
	return function != nil && function.End().After(call.Pos())
}

func (s *shellScan) add(rule *rule, evidence string, node syntax.Node) {
	s.found.add(rule, evidence, int(node.Pos().Offset()))
}

// spell returns a word without its quoting, and with "$" for each part that is known only as the script runs.
func spell(parts []syntax.WordPart) (string, bool) {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
		case *syntax.SglQuoted:
			if part.Dollar {
				text.WriteString("$")
			}
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			inner, _ := spell(part.Parts)
			text.WriteString(inner)
		default:
			text.WriteString("$")
		}
	}
	return text.String(), !strings.Contains(text.String(), "$")
}
