package policy

import "testing"

func TestABuiltInLanguageLimitNeverExceedsTheProfiles(t *testing.T) {
	const profile, shell = "[profiles.adversarial]\n", "\n[sandbox.languages.shell]\n"
	for text, want := range map[string]Allowance{
		"":                                      {256 << 20, 2000, 10_000},
		profile + "limits.memory = '64m'":       {64 << 20, 2000, 10_000},
		profile + "limits.memory = '256m'":      {256 << 20, 2000, 10_000},
		profile + "limits.memory = '257m'":      {256 << 20, 2000, 10_000},
		profile + "ceilings.memory = '64m'":     {64 << 20, 2000, 10_000},
		profile + "limits.cpu_time = '1s'":      {256 << 20, 1000, 10_000},
		profile + "limits.cpu_time = 'none'":    {256 << 20, 2000, 10_000},
		profile + "ceilings.wall_time = '3s'":   {256 << 20, 2000, 3000},
		"profiles.default.limits.cpu_time='1s'": {256 << 20, 1000, 10_000},
		shell + "profile = 'black'":             {50 << 20, 2000, 10_000},
		// What the operator wrote for the language holds, even if it is the built-in value.
		profile + "limits = { memory = '64m', cpu_time = '1s' }" + shell + "limits.memory = '256m'": {
			256 << 20, 1000, 10_000,
		},
		shell + "limits.cpu_time = 'none'": {256 << 20, 0, 10_000},
	} {
		config := parse(t, text)
		language := config.Sandbox().Languages["shell"]
		if language.Limits != want {
			t.Errorf("%q: got %+v, want %+v", text, language.Limits, want)
		}
	}
}

func TestNoLanguageIsRefusedALimitThatNobodyAskedFor(t *testing.T) {
	for _, table := range []string{"limits", "ceilings"} {
		text := ""
		for _, name := range []string{"adversarial", "judge", "compile"} {
			text += "profiles." + name + "." + table + " = { memory = '64m', cpu_time = '1s', wall_time = '3s' }\n"
		}
		config := parse(t, text)
		for name, language := range config.Sandbox().Languages {
			profile := config.profiles[language.Profile]
			got, err := Terms{Profile: profile, Limits: profile.Limits}.Allow(language.Limits)
			if err != nil || got.Memory != 64<<20 || got.CPUMS != 1000 || got.WallMS != 3000 {
				t.Errorf("%s under %s: got %+v, %v", name, table, got, err)
			}
			if _, err := language.Limits.Tighten(Allowance{Memory: 65 << 20}, profile); err == nil {
				t.Errorf("%s under %s: a caller can ask for more than the profile has", name, table)
			}
		}
	}
}

func TestALanguageWhoseProfileIsStoppedStopsNoOther(t *testing.T) {
	config, err := LoadConfig(filesOf("profiles.adversarial.limits.memory = 'x'"), testNode)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := config.ChooseForSandbox("judge"); err != nil {
		t.Error(err)
	}
}
