package sandbox

import (
	"hardened/internal/plaintext"
	"hardened/policy"
	"hardened/sandbox/internal/explain"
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

// program is submitted source with its language. For a bare command it is the zero value.
type program struct {
	policy.Language
	source explain.Source
	name   string
}

func (s *settings) programOf(request RunRequest) (p program, err error) {
	if !request.hasSource() {
		return p, nil
	}
	if p.source.Language, err = s.languageOf(request); err != nil {
		return p, err
	}
	p.Language = s.Languages[p.source.Language]
	if missing := s.lacking(p.Language); missing != "" {
		return p, errorf(ErrInvalid, "%s needs the program %s, which the sandbox's root filesystem lacks; install it below /usr, or use an image that has it", p.source.Language, missing)
	}
	p.source.Text = strings.ReplaceAll(string(plaintext.Decode([]byte(request.Source))), "\r\n", "\n")
	p.name = nameIn(p.source.Text, p.NamePatterns)
	p.source.Name = strings.ReplaceAll(p.Source, "{name}", p.name)
	return p, nil
}

// languageOf also takes an extension for a language's name, as "py" or "js".
func (s *settings) languageOf(request RunRequest) (string, error) {
	asked, extension := strings.ToLower(request.Language), strings.ToLower(path.Ext(request.Filename))
	if _, isKnown := s.Languages[asked]; isKnown {
		return asked, nil
	}
	if asked != "" {
		extension = "." + asked
	}
	names := slices.Sorted(maps.Keys(s.Languages))
	if at := slices.IndexFunc(names, func(name string) bool { return slices.Contains(s.Languages[name].Extensions, extension) }); at >= 0 {
		return names[at], nil
	}
	switch valid := strings.Join(names, ", "); {
	case asked != "":
		return "", errorf(ErrInvalid, "unknown language %.64q (valid: %s)", request.Language, valid)
	case request.Filename != "":
		return "", errorf(ErrInvalid, "no language has the extension of %.64q; name one of: %s", request.Filename, valid)
	default:
		return "", errorf(ErrInvalid, "source needs its language, one of: %s", valid)
	}
}

// lacking names a program that the language needs and the root does not have.
func (s *settings) lacking(language policy.Language) string {
	for _, command := range [][]string{language.Compile, language.Run} {
		if len(command) > 0 && !strings.HasPrefix(command[0], "./") && !strings.Contains(command[0], "{") && s.maker.Root.Find(command[0]) == nil {
			return command[0]
		}
	}
	return ""
}

// nameIn returns only what is safe as a file's name and as an argument.
func nameIn(source string, patterns []string) string {
	isUnsafe := func(r rune) bool { return !strings.ContainsRune("_0123456789", r) && (r|0x20 < 'a' || r|0x20 > 'z') }
	for _, pattern := range patterns {
		match := regexp.MustCompile(pattern).FindStringSubmatch(source) // the config has compiled it once
		if match != nil && match[1] != "" && len(match[1]) <= 128 && !strings.ContainsFunc(match[1], isUnsafe) {
			return match[1]
		}
	}
	return defaultName
}

func (p program) hasCrashHandler() bool { return slices.Contains(p.Compile, crashHandlerWord) }

func (p program) sourceFile() file { return file{p.source.Name, []byte(p.source.Text)} }

// fill completes one of the language's commands, for a sandbox with so much memory.
func (p program) fill(command []string, memory int64) (filled []string) {
	kibibytes := func(bytes int64) string { return strconv.FormatInt(bytes>>10, 10) }
	values := strings.NewReplacer("{source}", p.source.Name, "{name}", p.name, "{memory_kib}", kibibytes(memory), "{stack_kib}", kibibytes(min(memory, largestStack)))
	for _, word := range command {
		if word == crashHandlerWord {
			filled = append(append(filled, strings.Fields(explain.CrashFlags)...), explain.CrashHandlerName)
		} else {
			filled = append(filled, values.Replace(word))
		}
	}
	return filled
}
