package scan

import "strings"

var (
	javaNames = index(map[*rule]string{
		tracing: `com.sun.tools.attach com.sun.jdi`,
		network: `java.net javax.net java.rmi javax.naming com.sun.net`,
		dynamicCode: `java.lang.reflect java.lang.invoke javax.script javax.tools jdk.jshell Class.forName
			java.lang.Class.forName`,
		nativeCode: `native sun.misc jdk.internal java.lang.foreign System.load System.loadLibrary`,
		nil:        `java.lang.reflect.Array java.net.URI java.net.URLEncoder java.net.URLDecoder`,
	})
	// javaClasses need no import of their own, so they count in any part of a name.
	javaClasses = index(map[*rule]string{
		network:     `SocketChannel ServerSocketChannel DatagramChannel AsynchronousSocketChannel`,
		process:     `ProcessBuilder ProcessHandle`,
		dynamicCode: `ClassLoader getClassLoader getDeclaredMethod getDeclaredField setAccessible`,
	})
	javaMethods = index(map[*rule]string{process: `exec`, dynamicCode: `getMethod getMethods`})
	javaOpeners = strings.Fields(`File FileReader FileWriter FileInputStream FileOutputStream RandomAccessFile`)
)

func scanJava(l *lexer) {
	lexJava(l)
	own := l.ownFunctions()
	for i, token := range l.tokens {
		if token.kind != word {
			continue
		}
		l.flag(javaClasses[token.text], token)
		if l.is(i, javaOpeners...) || l.is(i-2, "Path", "Paths") && l.is(i, "of", "get") {
			l.checkOpened(i + 1)
		}
		if !l.isMember(i) {
			name, _ := l.dotted(i)
			l.add(javaNames.covering(name, "."), name, token.at)
		} else if l.is(i+1, "(") && !own[token.text] {
			l.flag(javaMethods[token.text], token)
		}
	}
}
