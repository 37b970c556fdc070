package linktest

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan    = regexp.MustCompile("`[^`]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// prose returns a page without its blocks of code.
func prose(files fs.FS, page string) (string, error) {
	content, err := fs.ReadFile(files, page)
	return fencedBlock.ReplaceAllString(string(content), ""), err
}

// anchors names a page's headings as GitHub does.
func anchors(text string) (names []string) {
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		name := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		if seen[name] == 0 {
			names = append(names, name)
		} else {
			names = append(names, fmt.Sprintf("%s-%d", name, seen[name]))
		}
		seen[name]++
	}
	return names
}

func resolves(files fs.FS, page, target string) bool {
	file, anchor, hasAnchor := strings.Cut(target, "#")
	if file != "" {
		page = path.Join(path.Dir(page), file)
	}
	if !hasAnchor {
		_, err := fs.Stat(files, page)
		return err == nil
	}
	text, err := prose(files, page)
	return err == nil && slices.Contains(anchors(text), anchor)
}

func brokenLinks(t *testing.T, files fs.FS, page string) (broken []string) {
	t.Helper()
	text, err := prose(files, page)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(text, ""), -1) {
		if target := match[1]; !strings.Contains(target, "://") && !resolves(files, page, target) {
			broken = append(broken, target)
		}
	}
	return broken
}

func TestEveryRelativeLinkResolves(t *testing.T) {
	repository := os.DirFS("../../..")
	pages := []string{"README.md", "SECURITY.md"}
	err := fs.WalkDir(repository, "docs", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".md" {
			pages = append(pages, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range pages {
		for _, target := range brokenLinks(t, repository, page) {
			t.Errorf("%s links to %s, which does not exist", page, target)
		}
	}
}

func TestABrokenLinkIsFound(t *testing.T) {
	const page = "# Top\n[a](#top) [b](../b.md#runcs-why) [c](../b.md#runcs-why-1) [d](https://example.com)\n" +
		"`[e](e)` [f](b.md) [g](#gone) [h](../b.md#comment)"
	files := fstest.MapFS{
		"docs/a.md": {Data: []byte(page)},
		"b.md":      {Data: []byte("## runc's `why`\n```sh\n# comment\n```\n### runc's why\n")},
	}
	want := []string{"b.md", "#gone", "../b.md#comment"}
	if got := brokenLinks(t, files, "docs/a.md"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
