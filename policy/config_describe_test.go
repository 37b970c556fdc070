package policy

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func TestADescriptionReadsBackAsTheSameProfile(t *testing.T) {
	configs := shippedConfigs(t)
	configs["keys that move others"] = `
		[profiles.a]
		limits = { memory = "15GiB", cpu_time = "1m" }
		ceilings = { cpus = 0.5 }
		output.filter = false
		network.mocks = { "a.example" = "127.0.0.1:1" }
		[profiles.b]
		extends = "a"
		limits.cpu_time = "none"
		output.redact = ['\d"', "\u001b"]
		network.mocks = { "b.example" = "127.0.0.1:2" }
		[profiles.c]
		extends = "b"
		output.filter = false`
	for name, text := range configs {
		config := parse(t, text)
		for _, description := range config.Describe() {
			flat := "[profiles.flat]\n"
			for _, setting := range description.Settings {
				flat += setting.Key + " = " + setting.Value + "\n"
			}
			for _, group := range description.Groups {
				flat += "[destinations." + group.Name + "]\n" + group.Line() + "\n"
			}
			got, want := parse(t, flat).profiles["flat"], config.profiles[description.Name]
			got.Name = want.Name
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s:\n%s\ngot  %+v\nwant %+v", name, flat, got, want)
			}
		}
	}
}

func TestADescriptionSaysWhereEachKeyComesFrom(t *testing.T) {
	config, err := ParseConfigFiles(
		filesOf("profiles.default.limits.tasks = 99", "[profiles.a]\nextends = 'judge'\nlimits.cpus = 9"),
		testNode,
	)
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(config.Describe()[0])
	for _, want := range []string{
		"{a 1.toml:1 false ", "{limits.tasks 99 default config.toml:1}", `{limits.memory "256MiB" judge }`,
		"{limits.cpus 9 a 1.toml:3}", "{ceilings.cpus 9 a 1.toml:3}",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in %s", want, got)
		}
	}
}
