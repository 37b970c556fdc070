package scan

import "strings"

var (
	pythonNames = index(map[*rule]string{
		kernel:    `os.chroot os.unshare os.setns os.mknod`,
		privilege: `os.setuid os.seteuid os.setreuid os.setresuid os.setgid os.setresgid`,
		secrets:   `spwd`,
		network: `socket _socket ssl socketserver http urllib urllib3 requests httpx aiohttp ftplib smtplib
			telnetlib poplib imaplib xmlrpc paramiko
			asyncio.open_connection asyncio.start_server`,
		process: `subprocess _posixsubprocess multiprocessing pty concurrent.futures.ProcessPoolExecutor
			asyncio.create_subprocess_exec asyncio.create_subprocess_shell os.system os.popen os.fork os.forkpty
			os.kill os.killpg
			os.execl os.execle os.execlp os.execlpe os.execv os.execve os.execvp os.execvpe os.posix_spawn
			os.posix_spawnp
			os.spawnl os.spawnle os.spawnlp os.spawnlpe os.spawnv os.spawnve os.spawnvp os.spawnvpe`,
		dynamicCode: `importlib runpy marshal pickle.loads builtins.eval builtins.exec sys.modules os.__dict__
			types.CodeType`,
		nativeCode: `ctypes _ctypes cffi posix`,
		nil:        `urllib.parse http.HTTPStatus`,
	})
	// pythonInternals lead from any object to all the others.
	pythonInternals = strings.Fields(`__import__ __builtins__ __subclasses__ __globals__ __loader__`)
	pythonOpeners   = strings.Fields(`open Path listdir scandir walk rmtree chdir chmod unlink readlink`)
)

type pythonScan struct {
	*lexer
	imported imports
	own      map[string]bool
}

func scanPython(l *lexer) {
	checkEncoding(l)
	l.pythonCode()
	s := pythonScan{l, imports{}, map[string]bool{}}
	// A function may use a module that is imported below it, so imports come first.
	var uses []int
	for i := 0; i < len(s.tokens); i++ {
		switch {
		case s.is(i, "import"):
			i = s.readImports("", i+1)
		case s.is(i, "from") && s.isWord(i+1):
			if module, next := s.dotted(i + 1); s.is(next, "import") {
				i = s.readImports(module+".", next+1)
			}
		case s.is(i-1, "def"):
			s.own[s.tokens[i].text] = true
		case s.isWord(i):
			uses = append(uses, i)
		}
	}
	for _, i := range uses {
		s.checkUse(i)
	}
}

// readImports reads a list such as "(a.b as c, d)", and returns the index that follows it.
func (s pythonScan) readImports(from string, i int) int {
	from = from[:min(len(from), longestOfNote)]
	if s.is(i, "(") {
		i++
	}
	if s.is(i, "*") {
		s.check(from+"*", i)
		s.imported[from+"*"] = from
	}
	for s.isWord(i) {
		name, next := s.dotted(i)
		s.check(from+name, i)
		if s.is(next, "as") {
			s.imported[s.get(next+1).text] = from + name
			next += 2
		} else {
			s.imported[s.tokens[i].text] = from + s.tokens[i].text
		}
		if !s.is(next, ",") {
			return next
		}
		i = next + 1
	}
	return i
}

func (s pythonScan) checkUse(i int) {
	token := s.tokens[i]
	if s.is(i, pythonOpeners...) {
		s.checkOpened(i + 1)
	}
	if s.is(i, pythonInternals...) {
		s.flag(dynamicCode, token)
	}
	if s.isMember(i) || s.own[token.text] {
		return
	}
	name, next := s.dotted(i)
	isAssigned := s.is(next, "=")
	switch resolved := s.imported.resolve(name); {
	case resolved == "os" && !isAssigned:
		s.add(dynamicCode, "os is passed around", token.at)
	case resolved != "":
		s.check(resolved, i)
	case name == "eval" || name == "exec":
		if s.is(next, "(") || s.is(i-1, "=") && s.is(next, ";") || s.is(i-2, "map") {
			s.add(dynamicCode, name, token.at)
		}
	case s.is(next, "(") && s.imported["os.*"] != "":
		s.check("os."+name, i)
	}
}

func (s pythonScan) check(name string, i int) {
	s.add(pythonNames.covering(name, "."), name, s.tokens[i].at)
}
