package explain

// language is how to read one toolchain.
type language struct {
	compilerProblems func(listing, output) []problem
	// uncaught finds the error that ended a program. Its message is empty if there is none.
	uncaught func(listing, output) problem
}

var languages = map[string]language{
	"c":          {gccProblems, cUncaught},
	"cpp":        {gccProblems, cUncaught},
	"java":       {javacProblems, javaUncaught},
	"python":     {pythonProblems, pythonUncaught},
	"javascript": {nodeProblems, nodeUncaught},
	"go":         {goProblems, goUncaught},
	"shell":      {shellProblems, shellUncaught},
}

// languageNamed tries "file:line:column: message" on a language that it does not know, as most compilers print that.
func languageNamed(name string) language {
	if known, ok := languages[name]; ok {
		return known
	}
	return language{goProblems, func(listing, output) problem { return problem{} }}
}

// ifFound is for an interpreter, which reports a syntax error as it would any other, and only the first.
func ifFound(p problem) []problem {
	if p.message == "" {
		return nil
	}
	return []problem{p}
}
