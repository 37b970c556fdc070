// Package pipeline takes a program through its steps, each in a sandbox that its caller provides.
// The stages of a run, which are made of these steps, are in package sandbox beside the types of their result.
package pipeline

import (
	"hardened/internal/plaintext"
	"hardened/policy"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/explain"
	"hardened/sandbox/internal/rootfs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	crashHandlerWord = "{crash_handler}"
	defaultName      = "Main"
	// largestStack is the most that the JVM takes.
	largestStack = 1 << 30
)

// File is one that is put into a sandbox, or that a compiler left in one.
type File struct {
	Name    string
	Content []byte
}

// Program is submitted source with its language. For a bare command it is the zero value.
type Program struct {
	policy.Language
	Submitted explain.Source
	name      string
}

// NewProgram takes source as an editor saved it, and its language's name or else its file's.
// It is the one place where source is decoded. All that follows sees the text that is run.
func NewProgram(languages map[string]policy.Language, root rootfs.Root, asked, filename, text string) (Program, error) {
	found, err := findLanguage(languages, asked, filename)
	if err != nil {
		return Program{}, err
	}
	language := languages[found]
	if missing := Missing(root, language); missing != "" {
		return Program{}, errkind.Invalid.Errorf("%s needs the program %s, which the sandbox's root filesystem lacks; "+
			"install it below /usr, or use an image that has it", found, missing)
	}
	text = strings.ReplaceAll(string(plaintext.Decode([]byte(text))), "\r\n", "\n")
	name := nameIn(text, language.NamePatterns)
	source := explain.Source{Language: found, Name: strings.ReplaceAll(language.Source, "{name}", name), Text: text}
	return Program{language, source, name}, nil
}

// findLanguage also takes an extension for a language's name, as "py" or "js".
func findLanguage(languages map[string]policy.Language, asked, filename string) (string, error) {
	names, extension := slices.Sorted(maps.Keys(languages)), path.Ext(filename)
	if name := strings.ToLower(asked); slices.Contains(names, name) {
		return name, nil
	}
	if asked != "" {
		extension = "." + asked
	}
	for _, name := range names {
		if slices.Contains(languages[name].Extensions, strings.ToLower(extension)) {
			return name, nil
		}
	}
	valid := strings.Join(names, ", ")
	switch {
	case asked != "":
		return "", errkind.Invalid.Errorf("unknown language %.64q (valid: %s)", asked, valid)
	case filename != "":
		return "", errkind.Invalid.Errorf("no language has the extension of %.64q; name one of: %s", filename, valid)
	}
	return "", errkind.Invalid.Errorf("source needs its language, one of: %s", valid)
}

// Missing names a program that the language needs and the root does not have.
func Missing(root rootfs.Root, language policy.Language) string {
	for _, command := range [][]string{language.Compile, language.Run} {
		isInRoot := len(command) > 0 && !strings.HasPrefix(command[0], "./") && !strings.Contains(command[0], "{")
		if isInRoot && root.Find(command[0]) == nil {
			return command[0]
		}
	}
	return ""
}

// safeName matches what is safe as a file's name and as an argument.
var safeName = regexp.MustCompile(`^\w+$`)

func nameIn(source string, patterns []string) string {
	for _, pattern := range patterns {
		match := regexp.MustCompile(pattern).FindStringSubmatch(source) // the config has compiled it once
		if match != nil && len(match[1]) <= 128 && safeName.MatchString(match[1]) {
			return match[1]
		}
	}
	return defaultName
}

// HasCrashHandler reports whether the program is compiled with the handler that says where it crashed.
func (p Program) HasCrashHandler() bool { return slices.Contains(p.Compile, crashHandlerWord) }

// Files returns those that the compiler, or else the interpreter, needs.
func (p Program) Files() (files []File) {
	if p.Submitted.Language != "" {
		files = append(files, File{p.Submitted.Name, []byte(p.Submitted.Text)})
	}
	if p.HasCrashHandler() {
		files = append(files, File{explain.CrashHandlerName, []byte(explain.CrashHandler)})
	}
	return files
}

// Expand completes one of the language's commands, for a sandbox with so much memory.
func (p Program) Expand(command []string, memory int64) (expanded []string) {
	values := strings.NewReplacer(
		"{source}", p.Submitted.Name,
		"{name}", p.name,
		"{memory_kib}", strconv.FormatInt(memory>>10, 10),
		"{stack_kib}", strconv.FormatInt(min(memory, largestStack)>>10, 10),
	)
	for _, word := range command {
		if word == crashHandlerWord {
			expanded = append(expanded, strings.Fields(explain.CrashFlags+" "+explain.CrashHandlerName)...)
		} else {
			expanded = append(expanded, values.Replace(word))
		}
	}
	return expanded
}
