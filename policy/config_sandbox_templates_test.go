package policy

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

func TestTemplatesAddToBase(t *testing.T) {
	got := parse(t, "[sandbox.templates]\nbase.profile = 'Agent'\nPy.image = 'python:3.13'").Sandbox().Templates
	if !maps.Equal(got, map[string]Template{"base": {Profile: "agent"}, "py": {Image: "python:3.13"}}) {
		t.Errorf("got %v", got)
	}
	if got := parse(t, "").Sandbox().Templates; !maps.Equal(got, map[string]Template{"base": {}}) {
		t.Errorf("by default: got %v", got)
	}
	for _, image := range []string{
		"/srv/a.tar", "a", "localhost:5000/a/b-c:V1.2", "[::1]:5000/a",
		"r.example/a:1@sha256:" + strings.Repeat("0", 64),
	} {
		parse(t, fmt.Sprintf("sandbox.templates.base.image = %q", image))
	}
}

func TestTheMemoryOfLastingSandboxesIsASizeOrAShare(t *testing.T) {
	whole := testNode.Size.Memory
	for text, want := range map[string]int64{
		"": whole / 4 * 3, "sandbox.memory = '100%'": whole, "sandbox.memory = '2GiB'": 2 << 30,
		"sandbox.memory = 1": 1,
	} {
		if got := parse(t, text).Sandbox().Memory; got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	}
}

func TestMistakesInTemplatesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		`templates.a.profile = "agent"`:               "needs an image",
		`templates."a/b".image = "a"`:                 "a template's name is",
		`templates.a.imgae = "a"`:                     `the nearest valid key is "image"`,
		`templates.base.profile = "agnet"`:            `the nearest is "agent"`,
		`templates.a.image = ""`:                      "must be an image's name",
		`templates.a.image = "a.tar"`:                 "absolute path of an archive",
		`templates.a.image = "./a"`:                   "absolute path of an archive",
		`templates.a.image = "a@sha256:0"`:            "must be an image's name",
		`templates.a.image = "https://r.example/a"`:   "must be an image's name",
		`templates.a.image = "me:SECRET@r.example/a"`: "must be an image's name",
		`memory = 0`:               "above zero",
		`memory = "101%"`:          "more than the whole node",
		`image_size = "50%"`:       "must be a size",
		`image_files = 0`:          "from 1 to",
		`image_files = 2147483648`: "to 2147483647",
	} {
		_, err := ParseConfig("config.toml", []byte("[sandbox]\n"+text), testNode)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "SECRET") {
			t.Errorf("%s: want %q, got %v", text, want, err)
		}
	}
}

func TestAMisplacedMemoryIsTakenForAProfiles(t *testing.T) {
	for _, text := range []string{"memory = '1g'", "[profiles.a]\nmemory = '1g'"} {
		_, err := ParseConfig("config.toml", []byte(text), testNode)
		if !strings.Contains(fmt.Sprint(err), "limits.memory") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
