package scan

import "strings"

var (
	nodeModules = index(map[*rule]string{
		network:     `net tls http https http2 dgram dns`,
		process:     `child_process cluster`,
		dynamicCode: `vm module inspector repl`,
		nativeCode:  `wasi`,
	})
	nodeNames = index(map[*rule]string{
		privilege:   `process.setuid process.seteuid process.setgid process.setegid`,
		process:     `process.kill process.execve`,
		dynamicCode: `process.mainModule process.getBuiltinModule module.constructor WebAssembly`,
		nativeCode:  `process.binding process._linkedBinding process.dlopen`,
	})
	nodeCalls   = index(map[*rule]string{network: `fetch WebSocket`, dynamicCode: `eval Function`})
	nodeOpeners = strings.Fields(`open openSync readFile readFileSync writeFile writeFileSync appendFile appendFileSync
		createReadStream createWriteStream readdir readdirSync rm rmSync unlink unlinkSync`)
)

func scanJavaScript(l *lexer) {
	if l.sees("#!") {
		l.takeWhile(isWithinScriptLine)
	}
	l.scriptCode()
	own := l.ownFunctions()
	for i, token := range l.tokens {
		switch isGlobal := !l.isMember(i) || l.is(i-2, "globalThis", "global"); {
		case token.kind != word:
		case l.is(i, "from", "import") && l.get(i+1).kind == literal:
			l.checkModule(l.get(i + 1))
		case l.is(i, "require") || l.is(i, "import") && l.is(i+1, "("):
			l.checkRequire(i)
		case l.is(i, nodeOpeners...):
			l.checkOpened(i + 1)
		case l.is(i, "constructor") && l.isMember(i) && l.is(i-2, "constructor"):
			l.add(dynamicCode, "constructor.constructor", token.at)
		case !isGlobal || own[token.text]:
		case l.is(i, "process", "globalThis", "global") && l.is(i+1, "["):
			l.add(dynamicCode, token.text+"[…]", token.at)
		case l.is(i+1, "(") || l.is(i, "eval") && !l.is(i+1, ":"):
			l.flag(nodeCalls[token.text], token)
		case l.is(i+1, "."):
			name := token.text + "." + l.get(i+2).text
			l.add(nodeNames.covering(name, "."), name, token.at)
		}
	}
}

func (l *lexer) checkRequire(i int) {
	switch {
	case l.is(i+1, "(") && l.get(i+2).kind == literal && l.is(i+3, ")", ","):
		l.checkModule(l.get(i + 2))
	case l.is(i+1, ".") && l.is(i+2, "main") || l.is(i+1, ":") || l.is(i-1, "typeof"):
	default:
		l.add(dynamicCode, "a module that is chosen as it runs", l.get(i).at)
	}
}

func (l *lexer) checkModule(module token) {
	name := strings.TrimPrefix(module.text, "node:")
	if strings.ContainsAny(name, `\:`) {
		l.add(dynamicCode, "a module's name is an escape or a URL", module.at)
	}
	l.add(nodeModules.covering(name, "/"), name, module.at)
}
