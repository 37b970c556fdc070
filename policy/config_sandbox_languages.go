package policy

import (
	"errors"
	"fmt"
	"hardened/policy/internal/tomltree"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Language says how the sandbox service builds and runs one source file.
// docs/sandbox.md lists the placeholders that its commands may have.
type Language struct {
	Extensions []string `json:"extensions"`
	// Source is the name under which the file is saved.
	Source string `json:"source"`
	// NamePatterns find the value of {name} in the source: the first group of the first that matches.
	NamePatterns []string `json:"name_patterns,omitempty"`
	// Prepare fills the compiler's ~/.cache once, with no submission in sight. Each compilation starts from a copy.
	Prepare []string `json:"prepare,omitempty"`
	Compile []string `json:"compile,omitempty"`
	// Artefacts are globs for the files that pass from the compiler's sandbox to the program's.
	Artefacts      []string  `json:"artefacts,omitempty"`
	Run            []string  `json:"run"`
	CompileProfile string    `json:"compile_profile"`
	Profile        string    `json:"profile"`
	Limits         Allowance `json:"limits,omitzero"`
}

const (
	compileProfile = "compile"
	runProfile     = "judge"
)

func builtinLanguages() map[string]Language {
	define := func(extensions, source, compile, artefacts, run string) Language {
		return Language{
			Extensions: strings.Fields(extensions), Source: source, Compile: strings.Fields(compile),
			Artefacts: strings.Fields(artefacts), Run: strings.Fields(run),
			CompileProfile: compileProfile, Profile: runProfile,
		}
	}
	const gccFlags = " -O2 -pipe -Wall -o main {source} {crash_handler}"
	// The JVM cannot see its cgroup, and would size itself for the whole node.
	java := define(".java", "{name}.java",
		"javac -J-Xmx{memory_kib}k -J-XX:+UseSerialGC -J-XX:TieredStopAtLevel=1 -J-XX:-UsePerfData "+
			"-encoding UTF-8 {source}",
		"*.class", "java -Xms16m -Xmx{memory_kib}k -Xss{stack_kib}k -XX:+UseSerialGC -XX:-UsePerfData -cp . {name}")
	java.NamePatterns = []string{
		`(?m)^public\s+(?:final\s+)?class\s+(\w+)`,
		`(?ms).*^(?:final\s+)?class\s+(\w+).*?\bvoid\s+main\b`,
	}

	// Go comes with no compiled library, and building its runtime takes seconds.
	golang := define(".go", "main.go", "go build -o main {source}", "main", "./main")
	golang.Prepare = strings.Fields("go build bufio container/heap container/list fmt sort strings")

	// A script is made of other programs, which judge forbids.
	shell := define(".sh", "main.sh", "", "", "bash {source}")
	shell.Profile = "adversarial"
	shell.Limits = Allowance{Memory: 256 << 20, CPUMS: 2000, WallMS: 10_000}

	return map[string]Language{
		"c":          define(".c", "main.c", "gcc"+gccFlags+" -lm", "main", "./main"),
		"cpp":        define(".cpp .cc .cxx", "main.cpp", "g++ -std=gnu++20"+gccFlags, "main", "./main"),
		"python":     define(".py", "main.py", "", "", "python3 -B {source}"),
		"javascript": define(".js", "main.js", "", "", "node --stack-size={stack_kib} {source}"),
		"java":       java,
		"go":         golang,
		"shell":      shell,
	}
}

// readLanguage changes a built-in language key by key, or adds one.
func (d *draft) readLanguage(table *tomltree.Key) error {
	if !isName(table.Name) {
		return table.Errorf("a language's name is %s", nameRule)
	}
	l, isBuiltIn := d.sandbox.Languages[table.Name]
	if !isBuiltIn {
		l = Language{CompileProfile: compileProfile, Profile: runProfile}
	}
	command := list(verbatim)
	err := table.Read(tomltree.Readers{
		"extensions":      into(&l.Extensions, list(parseExtension)),
		"source":          into(&l.Source, text(parseFileName)),
		"name_patterns":   into(&l.NamePatterns, list(parseNamePattern)),
		"prepare":         into(&l.Prepare, command),
		"compile":         into(&l.Compile, command),
		"artefacts":       into(&l.Artefacts, list(parseFileName)),
		"run":             into(&l.Run, command),
		"compile_profile": into(&l.CompileProfile, d.readProfileName),
		"profile":         into(&l.Profile, d.readProfileName),
		"limits":          func(key *tomltree.Key) error { return d.readAllowance(table.Name, key, &l.Limits) },
	})
	switch {
	case err != nil:
		return err
	case l.Source == "" || len(l.Run) == 0:
		return table.Errorf("a language needs source and run, " +
			`such as source = "main.rb" and run = ["ruby", "{source}"]`)
	case len(l.Compile) > 0 && len(l.Artefacts) == 0:
		return table.Errorf(`compile needs artefacts, the files that it makes, such as ["main"]`)
	}
	d.sandbox.Languages[table.Name] = l
	return nil
}

func (d *draft) readAllowance(language string, table *tomltree.Key, allowance *Allowance) error {
	settings := map[string]setting{}
	all := d.limitReaders(settings)
	readers := tomltree.Readers{}
	for key := range allowance.byKey() {
		readers[key] = all[key]
	}
	err := table.Read(readers)
	for key, setting := range settings {
		*allowance.byKey()[key] = setting.value
		d.languageLimits = append(d.languageLimits, languageLimit{language, key})
	}
	return err
}

// languageLimit names one limit of one language.
type languageLimit struct{ language, key string }

// trimLanguages lowers each built-in limit of a language to its profile's, which is within the ceiling.
func (d *draft) trimLanguages(profiles map[string]*Profile) {
	for name, language := range d.sandbox.Languages {
		profile := profiles[language.Profile]
		if profile == nil {
			continue // a mistake stops it
		}
		values := language.Limits.byKey()
		for _, l := range allLimits {
			value, most := values[l.key], *l.in(&profile.Limits)
			isBuiltIn := value != nil && *value != 0 && !slices.Contains(d.languageLimits, languageLimit{name, l.key})
			if isBuiltIn && l.exceeds(*value, most) {
				*value = most
			}
		}
		d.sandbox.Languages[name] = language
	}
}

func parseExtension(text string) (string, error) {
	if text == "" || path.Ext(text) != text {
		return "", fmt.Errorf(`%.64q is not an extension, such as ".rb"`, text)
	}
	return strings.ToLower(text), nil
}

func parseFileName(text string) (string, error) {
	if _, err := path.Match(text, ""); err != nil || strings.Trim(text, ".") == "" || strings.Contains(text, "/") {
		return "", fmt.Errorf("%.64q is not the name of a file, without a folder", text)
	}
	return text, nil
}

func parseNamePattern(text string) (string, error) {
	pattern, err := regexp.Compile(text)
	if err == nil && pattern.NumSubexp() == 0 {
		err = errors.New("needs a group in brackets, for the name")
	}
	return text, err
}
