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

func scanJavaScript(text string, found *findings) {
	t := lexJavaScript(text, found)
	own := t.ownFunctions()
	for i, token := range t {
		switch isGlobal := !t.isMember(i) || t.is(i-2, "globalThis", "global"); {
		case token.kind != word:
		case t.is(i, "from", "import") && t.get(i+1).kind == literal:
			checkModule(t[i+1], found)
		case t.is(i, "require") || t.is(i, "import") && t.is(i+1, "("):
			t.checkRequire(i, found)
		case t.is(i, nodeOpeners...):
			t.checkOpened(i+1, found)
		case t.is(i, "constructor") && t.isMember(i) && t.is(i-2, "constructor"):
			found.add(dynamicCode, "constructor.constructor", token.at)
		case !isGlobal || own[token.text]:
		case t.is(i, "process", "globalThis", "global") && t.is(i+1, "["):
			found.add(dynamicCode, token.text+"[…]", token.at)
		case t.is(i+1, "(") || t.is(i, "eval") && !t.is(i+1, ":"):
			found.add(nodeCalls[token.text], token.text, token.at)
		case t.is(i+1, "."):
			name := token.text + "." + t.get(i+2).text
			found.add(nodeNames.covering(name, "."), name, token.at)
		}
	}
}

func (t tokens) checkRequire(i int, found *findings) {
	switch {
	case t.is(i+1, "(") && t.get(i+2).kind == literal && t.is(i+3, ")", ","):
		checkModule(t[i+2], found)
	case t.is(i+1, ".") && t.is(i+2, "main") || t.is(i+1, ":") || t.is(i-1, "typeof"):
	default:
		found.add(dynamicCode, "a module that is chosen as it runs", t[i].at)
	}
}

func checkModule(module token, found *findings) {
	name := strings.TrimPrefix(module.text, "node:")
	if strings.ContainsAny(name, `\:`) {
		found.add(dynamicCode, "a module's name is an escape or a URL", module.at)
	}
	found.add(nodeModules.covering(name, "/"), name, module.at)
}
