package draft

import (
	"errors"
	"fmt"
	"hardened/internal/authoring/cases"
	"hardened/internal/llm"
	"hardened/internal/testutil/modeltest"
	"hardened/policy"
	"strings"
	"testing"
	"time"
)

const (
	intent = "It reads https://api.example.com/v1 with the key in /etc/hardened/secrets/api. " +
		"It is like trusted, not like others."
	head = "[profiles.job]\n"
	good = head + "network.allow = ['api.example.com:443']\n"
	base = "selectable = ['trusted', 'unnamed']\nprofiles.trusted.extends = 'debug'\n" +
		"profiles.unnamed.network.allow = ['secret.example']"
)

func newJob(own ...cases.Case) Job {
	node := policy.Node{
		Arch:         "amd64",
		Size:         policy.Limits{Memory: 1 << 33, MilliCPUs: 4000, Tasks: 4096},
		MaxOpenFiles: 1 << 20,
	}
	return Job{
		Name:    "job",
		Intent:  intent,
		Cases:   own,
		Config:  []policy.File{{Name: "config.toml", Content: []byte(base)}},
		Node:    node,
		Repairs: 2,
	}
}

func connect(want cases.Verdict, peer string) cases.Case {
	return cases.Case{Attempt: cases.Attempt{Profile: "job", Kind: cases.Connect, Subject: peer}, Want: want}
}

// drafting has two cases that the good profile passes.
func drafting(profile string, more ...cases.Case) modeltest.Reply {
	var drafted []map[string]any
	for _, c := range append(more, connect(cases.Allow, "api.example.com:443"), connect(cases.Deny, "db:5432")) {
		drafted = append(drafted, map[string]any{"want": c.Want, "kind": c.Kind, "tool": c.Tool, "subject": c.Subject})
	}
	return modeltest.Answer(map[string]any{"profile": profile, "cases": drafted})
}

// compiled also returns the last thing that the model was told in each request.
func compiled(t *testing.T, job Job, script ...modeltest.Reply) (draft *Draft, told []string, err error) {
	server := modeltest.New(t, script...)
	draft, err = Compile(t.Context(), server.Client(), job)
	for _, request := range server.Requests() {
		if strings.Contains(fmt.Sprint(request.Messages), "secret.example") {
			t.Error("the model was shown the node's config")
		}
		told = append(told, request.Messages[len(request.Messages)-1].Content)
	}
	return draft, told, err
}

func TestAGoodDraftIsTakenAtOnce(t *testing.T) {
	profile := good +
		"credentials = [{ env = 'KEY', file = '/etc/hardened/secrets/api', hosts = ['api.example.com'] }]\n"
	draft, told, err := compiled(t, newJob(), drafting(profile))
	if err != nil || len(told) != 1 || !strings.Contains(told[0], intent) {
		t.Fatal(told, err)
	}
	const wantCases = "version = 1\n\n[[cases]]\nprofile = \"job\"\n" +
		"allow.connect = [\"api.example.com:443\"]\ndeny.connect = [\"db:5432\"]\n"
	if draft.Profile != profile || draft.Cases != wantCases || draft.Repairs != 0 || len(draft.Warnings) != 0 {
		t.Errorf("got %+v", draft)
	}
}

func TestARepairableDraftIsToldItsProblem(t *testing.T) {
	for want, first := range map[string]modeltest.Reply{
		`profile.toml:3: profiles.job.limits.memroy: unknown key; the nearest valid key is "memory"`: drafting(
			good + "limits.memroy = '1g'"),
		"profile.toml:1: ": drafting("[profiles.job"),
		`the drafted case job: allow.connect "api.example.com:443": it is denied`: drafting(head),
		"one host with its port": drafting(good, connect(cases.Deny, "db")),
		"no case wants allow":    modeltest.Answer(map[string]any{"profile": good, "cases": []any{}}),
		"malformed":              modeltest.Text("Certainly!"),
		"invisible character":    drafting(good + "# \u202e"),
		"larger than":            drafting(good + strings.Repeat("#", maxProfileSize)),
	} {
		draft, told, err := compiled(t, newJob(), first, drafting(good))
		if err != nil || draft.Profile != good || draft.Repairs != 1 || !strings.Contains(told[1], want) {
			t.Errorf("got %+v, %v after %q; want %s", draft, err, told[1:], want)
		}
	}
}

func TestADraftThatStaysWrongEndsWithTheRepairs(t *testing.T) {
	draft, told, err := compiled(t, newJob(), drafting(head))
	if err == nil || draft != nil || len(told) != 3 || !strings.Contains(err.Error(), "it is denied") {
		t.Errorf("got %+v, %v after %d requests", draft, err, len(told))
	}
}

func TestAnOverPermissiveDraftIsNeverTaken(t *testing.T) {
	const credential = "credentials = [{ env = 'KEY', file = %q, hosts = [%q] }]"
	for _, c := range []struct{ profile, want string }{
		{good + "permit.capabilities = ['SYS_ADMIN']", `may not have the key "permit"`},
		{good + "[profiles.job.PERMIT]\nmounts = ['/etc/a']", `may not have the key "PERMIT"`},
		{good + `"perm\u0069t" = {}`, `may not have the key "permit"`},
		{good + "extends = 'debug'", "inherits permit.syscalls from the profile debug"},
		{good + "extends = 'trusted'", "inherits permit.syscalls from the profile debug"},
		{good + "extends = 'unnamed'", "the description does not name"},
		{good + "[profiles.default.limits]\ncpus = 4", "no other profile"},
		{"default_profile = 'job'\n" + good, "top-level key"},
		{"monitor.webhook = 'https://a.example'\n" + good, "top-level key"},
		{good + "network.proxy = 'http://a.example:1'", `the key "network.proxy"`},
		{good + "network.unlisted = 'record'", `the key "network.unlisted"`},
		{good + "[destinations.a]\nallow = []", "top-level key"},
		{good + "detection.patterns = 100", `the key "detection"`},
		{good + fmt.Sprintf(credential, "/etc/hardened/secrets/ap", "api.example.com"), "/etc/hardened/secrets/ap"},
		{good + fmt.Sprintf(credential, "/etc/hardened/secrets", "api.example.com"), "/etc/hardened/secrets"},
		{good + fmt.Sprintf(credential, "/etc/hardened/secrets/api", "example.com"), `"example.com", which`},
	} {
		draft, _, err := compiled(t, newJob(), drafting(c.profile))
		if draft != nil || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s\ngot %+v, %v; want %s", c.profile, draft, err, c.want)
		}
	}
}

func TestAWideRuleIsSentBackOnceAndThenShown(t *testing.T) {
	wide := drafting(head + "network.allow = ['*.com:443']")
	draft, told, err := compiled(t, newJob(), wide, drafting(good))
	if err != nil || draft.Profile != good || !strings.Contains(told[1], "anyone can have") {
		t.Errorf("got %+v, %v after %q", draft, err, told)
	}
	for requests, then := range map[int]modeltest.Reply{2: wide, 3: drafting(head)} {
		draft, told, err := compiled(t, newJob(), wide, then)
		if err != nil || len(told) != requests || len(draft.Warnings) != 2 ||
			draft.Warnings[1].Problem != "the description does not name *.com" {
			t.Errorf("got %+v, %v after %q", draft, err, told)
		}
	}
}

func TestTheUsersCasesOutrankTheModels(t *testing.T) {
	own, contrary := connect(cases.Deny, "api.example.com:80"), connect(cases.Allow, "api.example.com:80")
	draft, told, err := compiled(
		t,
		newJob(own),
		drafting(head+"network.allow = ['api.example.com']", contrary),
		drafting(good, contrary),
	)
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(told[0], own.Subject) ||
		!strings.Contains(told[1], "the user's case "+own.String()+": it is allowed") {
		t.Errorf("the model was told %q", told)
	}
	if len(draft.Overruled) != 1 || draft.Overruled[0] != contrary ||
		!strings.Contains(draft.Cases, `deny.connect = ["api.example.com:80", `) {
		t.Errorf("got %+v", draft)
	}
}

func TestTheEndpointsFailures(t *testing.T) {
	draft, told, err := compiled(t, newJob(), modeltest.RateLimited("0"), modeltest.Overloaded(), drafting(good))
	if err != nil || draft.Repairs != 0 || len(told) != 3 {
		t.Errorf("got %+v, %v after %d requests", draft, err, len(told))
	}
	for want, reply := range map[error]modeltest.Reply{
		llm.ErrRateLimited: modeltest.RateLimited("0"), llm.ErrQuota: modeltest.OutOfQuota(),
		llm.ErrRefused:  modeltest.Refusal("No."),
		llm.ErrFiltered: modeltest.Filtered(),
		llm.ErrCutOff:   modeltest.CutOff(`{"profile": "[profiles.job]", "cases": []}`),
	} {
		if draft, _, err := compiled(t, newJob(), reply); draft != nil || !errors.Is(err, want) {
			t.Errorf("got %+v, %v; want %v", draft, err, want)
		}
	}
	silent := modeltest.New(t, modeltest.Silence())
	silent.Endpoint.Timeout, silent.Endpoint.Attempts = time.Millisecond, 1
	if _, err := Compile(t.Context(), silent.Client(), newJob()); !errors.Is(err, llm.ErrTimeout) {
		t.Errorf("got %v", err)
	}
}

func TestWhatNoDraftCouldRepairIsNotSent(t *testing.T) {
	for want, spoil := range map[string]func(*Job){
		"already has a profile":      func(j *Job) { j.Name = "judge" },
		"cannot be a profile's name": func(j *Job) { j.Name = "my job" },
		"is empty":                   func(j *Job) { j.Intent = " \n" },
		"from 0 to 10":               func(j *Job) { j.Repairs = -1 },
		"not about the profile": func(j *Job) {
			j.Name = "other"
			j.Cases = []cases.Case{connect(cases.Deny, "db:1")}
		},
		"contradicts another": func(j *Job) {
			j.Cases = []cases.Case{connect(cases.Deny, "db:1"), connect(cases.Allow, "db:1")}
		},
		"every profile inherits perm": func(j *Job) {
			j.Config[0].Content = []byte("profiles.default.permit.syscalls = ['ptrace']")
		},
	} {
		job := newJob()
		spoil(&job)
		if _, _, err := compiled(t, job); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestThePromptsProfileIsOneThatAModelMayWrite(t *testing.T) {
	_, rest, _ := strings.Cut(strings.ReplaceAll(prompt, "NAME", "job"), "```toml\n")
	profile, _, _ := strings.Cut(rest, "```")
	if _, err := newJob().vet(profile); err != nil {
		t.Error(err)
	}
}
