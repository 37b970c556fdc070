package guides

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// step is one thing that a page tells its reader to do: to run a command, or to save a file.
type step struct {
	section string
	command string
	// file is the name under which to save the text, if there is no command.
	file string
	// text is the output that the page shows, or the file's content.
	text string
}

var (
	// A block is matched with the paragraph before it.
	headingOrBlock = regexp.MustCompile("(?m)^## (.*)$|((?:^.+\n)*)\n```(.*)\n((?s).*?)\n```$")
	saveAs         = regexp.MustCompile("[Ss]ave\\sthis\\s[^`]*as\\s`([^`]+)`")
	// A command goes on after a backslash or a pipe at the end of a line.
	commandAndOutput = regexp.MustCompile(`^((?:.*[\\|]\n)*.*)\n?((?s).*)$`)
)

// readPage returns a page's steps. It fails on a block that it cannot follow, so that none goes untested.
func readPage(t *testing.T, name string) (steps []step) {
	t.Helper()
	page := string(check.Must(os.ReadFile(filepath.Join(rig.Repository, name)))(t))
	section := ""
	for _, match := range headingOrBlock.FindAllStringSubmatch(page, -1) {
		heading := match[1]
		file := saveAs.FindStringSubmatch(match[2])
		language := match[3]
		block := match[4]
		switch {
		case heading != "":
			section = heading
		case file != nil:
			steps = append(steps, step{section: section, file: file[1], text: block + "\n"})
		case language == "console" && strings.HasPrefix(block, "$ "):
			for _, text := range strings.Split("\n"+block, "\n$ ")[1:] {
				parts := commandAndOutput.FindStringSubmatch(text)
				steps = append(steps, step{section: section, command: parts[1], text: parts[2]})
			}
		default:
			t.Fatalf("%s has a block that is neither a console session nor a file to save:\n%s", name, block)
		}
	}
	return steps
}

// samples are what the pages show in place of values that differ in each run, with the forms of those values.
var samples = map[string]string{
	"5d1f0c7be2a9": "[0-9a-f]{12}",
	"4242":         "[0-9]+",
}

// match compares a command's whole output with what a page shows, in which "..." stands for any text.
// It returns the values that the output has in place of samples.
func match(shown, printed string) (values map[string]string, ok bool) {
	const dots = `\.\.\.`
	pattern := strings.NewReplacer("\n"+dots+"\n", "\n(?:.*\n)?", dots, ".*").Replace(regexp.QuoteMeta(shown))
	for sample, form := range samples {
		pattern = strings.ReplaceAll(pattern, sample, "(?P<"+sample+">"+form+")")
	}
	expression := regexp.MustCompile("(?s)^" + pattern + "$")
	found := expression.FindStringSubmatch(printed)
	if found == nil {
		return nil, false
	}
	values = map[string]string{}
	for i, sample := range expression.SubexpNames()[1:] {
		values[sample] = found[i+1]
	}
	return values, true
}

func TestOutputMustBeWhatThePageShows(t *testing.T) {
	for _, c := range []struct {
		shown, printed string
		want           bool
	}{
		{"a\nb", "a\nb", true},
		{"a\nb", "a\nb\nc", false},
		{"b", "a\nb", false},
		{"a.c", "abc", false},
		{"a\n...\nd", "a\nb\nc\nd", true},
		{"a\n...\nd", "a\nd", true},
		{"a\n...\nd", "a\nbd", false},
		{"kill 4242", "kill 7", true},
		{"kill 4242", "kill it", false},
	} {
		if _, got := match(c.shown, c.printed); got != c.want {
			t.Errorf("%q against %q: got %v", c.shown, c.printed, got)
		}
	}
}
