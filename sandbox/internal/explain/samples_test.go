package explain

// sample is a small program that goes wrong in one way. What it should be told is model-labelled.
type sample struct {
	language, source string
	kind             Kind
	// at is "line" or "line:column", or empty for no place.
	at              string
	summary, advice string
}

func inJava(body string) string {
	return "public class Main {\n  public static void main(String[] args) {\n" + body + "\n  }\n}\n"
}

func inGo(body string) string { return "package main\n\nfunc main() {\n" + body + "\n}\n" }

var samples = map[string]sample{
	"c semicolon": {"c", "int main(void) {\n\treturn 0\n}\n", CompileError, "2:10", "expected", "semicolon"},
	"c wide letters": {
		"c", "int main(void) {\n\tchar *s = \"é日本\"; return cuont;\n}\n",
		CompileError, "2:26", "cuont", "not known",
	},
	"c header":  {"c", "#include <conio.h>\n", CompileError, "1:10", "conio.h", "standard library"},
	"c brace":   {"c", "int main(void) {\n  return 0;\n", CompileError, "2", "end of input", "still open"},
	"c no main": {"c", "int mian(void) { return 0; }\n", CompileError, "", "undefined reference", "no main"},
	"c no body": {
		"c", "int f(void);\nint main(void) {\n  return f();\n}\n",
		CompileError, "3", "undefined reference", "never defined",
	},
	"c warning": {
		"c", "#include <stdio.h>\nint main(void) {\n  printf(\"%d\", 1.5);\n}\n",
		Success, "3", "compiled", "",
	},
	"c assertion": {
		"c", "#include <assert.h>\nint main(void) {\n  assert(1 > 2);\n}\n",
		Exception, "3", "1 > 2", "insists",
	},
	"c exit code": {"c", "int main(void) { return 3; }\n", ExitCode, "", "code 3", "but 0"},
	"c signal":    {"c", "int main(void) { volatile int *p = 0; return *p; }\n", Signal, "", "SIGSEGV", "index"},
	"cpp name":    {"cpp", "int main() {\n  cout << 1;\n}\n", CompileError, "2:3", "cout", "not known"},
	"cpp template": {
		"cpp", "#include <algorithm>\nstruct P {} p[2];\nint main() {\n  std::sort(p, p + 2);\n}\n",
		CompileError, "4", "operator<", "comparison",
	},
	"cpp throw": {
		"cpp", "#include <vector>\nint main() { return std::vector<int>().at(1); }\n",
		Exception, "", "uncaught std::out_of_range: vector", "index",
	},
	"java semicolon": {"java", inJava("\tint a = 1"), CompileError, "3:11", "';' expected", "semicolon"},
	"java name":      {"java", inJava("    int a = cuont;"), CompileError, "3:13", "variable cuont", "not known"},
	"java class":     {"java", "public class Solution {}\n", CompileError, "1:8", "Solution", "Rename"},
	"java no main": {
		"java", "public class Main {}\n",
		Exception, "", "Main method not found", "static void main",
	},
	"java library": {
		"java", inJava("System.err.print(\"n? \");\nInteger.parseInt(\"x\");"),
		Exception, "4", ": NumberFormatException", "number",
	},
	"java cause": {
		"java", inJava("try { args[0].length(); }\ncatch (Exception e) { throw new RuntimeException(e); }"),
		Exception, "3", "ArrayIndexOutOfBounds", "index",
	},
	"python colon": {
		"python", "for i in [1]:\n    if i\n        pass\n",
		CompileError, "2:9", "expected ':'", "colon",
	},
	"python indentation": {"python", "if True:\nprint(1)\n", CompileError, "2", "IndentationError", "indented"},
	"python bracket":     {"python", "a = 1\nprint((a)\n", CompileError, "2:6", "never closed", "still open"},
	"python division": {
		"python", "def f(n):\n    return 1 + 6 // n\nf(0)\n",
		Exception, "2:16", "ZeroDivisionError", "zero",
	},
	"python library": {"python", "import json\njson.loads('x')\n", Exception, "2", "JSONDecodeError", ""},
	"python chain": {
		"python", "try: {}[1]\nexcept KeyError:\n    input()\n",
		Exception, "3", "EOFError", "input",
	},
	"python recursion": {"python", "def f():\n    f()\nf()\n", Exception, "2", "RecursionError", "too deep"},
	"node syntax": {
		"javascript", "let a = 1;\n  let b = );\n",
		CompileError, "2:11", "Unexpected token", "making sense",
	},
	"node brace": {"javascript", "function f() {\n", CompileError, "1", "end of input", "still open"},
	"node null":  {"javascript", "const a = null;\na.b;\n", Exception, "2:3", "TypeError", "empty"},
	"node library": {
		"javascript", "\nrequire('fs').readFileSync('absent');\n",
		Exception, "2", "ENOENT", "no such file",
	},
	"node module": {
		"javascript", "\nrequire('absent');\n",
		Exception, "2", "Cannot find module", "standard library",
	},
	"node string": {"javascript", "\nthrow 'oops';\n", Exception, "2:1", "oops", ""},
	"go unused":   {"go", inGo("\t_ = \"é\"; a := 1"), CompileError, "4:11", "not used", "unused"},
	"go no main":  {"go", "package main\n", CompileError, "", "main is undeclared", "no main"},
	"go index":    {"go", inGo("var a []int\n_ = a[1]"), Exception, "5", "index out of range", "index"},
	"go deadlock": {"go", inGo("<-make(chan int)"), Exception, "4", "deadlock", "waiting"},
	"go recursion": {
		"go", "package main\n\nimport \"runtime/debug\"\n\n" +
			"func f() { f() }\nfunc main() { debug.SetMaxStack(1 << 20); f() }\n",
		Exception, "5", "stack overflow", "too deep",
	},
	"shell syntax":  {"shell", "echo a\nif true; then\n", CompileError, "2", "end of file", "still open"},
	"shell command": {"shell", "echo a\ncount = 1\n", Exception, "2", "count: not found", "no spaces"},
}
