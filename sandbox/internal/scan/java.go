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

func scanJava(text string, found *findings) {
	t := lexJava(text, found)
	own := t.ownFunctions()
	for i, token := range t {
		if token.kind != word {
			continue
		}
		found.add(javaClasses[token.text], token.text, token.at)
		if t.is(i, javaOpeners...) || t.is(i-2, "Path", "Paths") && t.is(i, "of", "get") {
			t.checkOpened(i+1, found)
		}
		if !t.isMember(i) {
			name, _ := t.dotted(i)
			found.add(javaNames.covering(name, "."), name, token.at)
		} else if t.is(i+1, "(") && !own[token.text] {
			found.add(javaMethods[token.text], token.text, token.at)
		}
	}
}
