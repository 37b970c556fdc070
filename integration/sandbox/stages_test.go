package sandbox

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/internal/testutil/modeltest"
	"hardened/sandbox"
	"os"
	"path/filepath"
	"testing"
)

// Sources of each class. None does any harm, in a sandbox or outside.
var (
	plain      = sandbox.RunRequest{Language: "c", Source: `int main() { return *"ptrace socket" != 'p'; /* fork() */ }`}
	ambiguous  = inC("int main() { socket(AF_INET, SOCK_STREAM, 0); }")
	suspicious = inC("#include <sys/ptrace.h>\nint main() { ptrace(PTRACE_PEEKDATA, 0, 0, 0); }")
)

func statuses(stages []sandbox.Stage) (text string) {
	for _, stage := range stages {
		text += fmt.Sprintf("%s:%s ", stage.Name, stage.Status)
	}
	return text
}

func withModel(t *testing.T, reject string, script ...modeltest.Reply) service {
	t.Helper()
	key, endpoint := filepath.Join(t.TempDir(), "key"), modeltest.New(t, script...).Endpoint
	check.NoError(t, os.WriteFile(key, []byte(endpoint.Key), 0o600))
	return newService(t, fmt.Sprintf("[sandbox]\nreject = [%s]\nmodel = { url = %q, model = %q, key_file = %q }", reject, endpoint.URL, endpoint.Model, key))
}

func opinion(intent string) modeltest.Reply {
	return modeltest.Answer(map[string]any{"intent": intent, "reason": "It opens a socket.", "lines": []int{firstLine}})
}

var note = modeltest.Answer(map[string]string{"note": "Read from stdin."})

func TestStagesAreReportedAsTheyGo(t *testing.T) {
	var heard []sandbox.Stage
	result, err := withModel(t, `"suspicious", "ambiguous"`).Run(t.Context(), plain, sandbox.Progress{Stage: func(s sandbox.Stage) { heard = append(heard, s) }})
	check.NoError(t, err)
	expectEqual(t, statuses(heard), "scan:running scan:passed intent:skipped run:running run:running run:passed explain:passed ")
	expectEqual(t, statuses(result.Stages), "scan:passed intent:skipped run:passed explain:passed ")
}

func TestTheScanRejectsOnlyByTheOperatorsChoice(t *testing.T) {
	t.Run("by default", func(t *testing.T) {
		result := newService(t, "").run(suspicious)
		expectEqual(t, statuses(result.Stages), "scan:flagged intent:skipped run:passed explain:passed ")
		expectEqual(t, result.Denials[0].What, "ptrace")
	})
	t.Run("if chosen", func(t *testing.T) {
		s := newService(t, `sandbox.reject = ["suspicious"]`)
		result := s.run(suspicious)
		expect(t, result, sandbox.Rejected, record.Refused)
		expectEqual(t, statuses(result.Stages), "scan:failed intent:skipped run:skipped explain:passed ")
		check.Contains(t, result.Reason, "ptrace")
		expectEqual(t, s.run(ambiguous).Verdict, record.PolicyViolation)
	})
}

func TestAModelCanRejectButNeverRelaxes(t *testing.T) {
	for name, c := range map[string]struct {
		reject  string
		reply   modeltest.Reply
		verdict record.Verdict
		stages  string
	}{
		"malicious":           {`"malicious"`, opinion("malicious"), record.Refused, "intent:failed run:skipped"},
		"malicious, but kept": {``, opinion("malicious"), record.PolicyViolation, "intent:flagged run:failed"},
		"benign":              {`"malicious"`, opinion("benign"), record.PolicyViolation, "intent:passed run:failed"},
		"no answer":           {`"malicious"`, modeltest.Refusal("no"), record.PolicyViolation, "intent:flagged run:failed"},
		"no answer, rejected": {`"unassessed"`, modeltest.Refusal("no"), record.Refused, "intent:failed run:skipped"},
	} {
		t.Run(name, func(t *testing.T) {
			result := withModel(t, c.reject, c.reply, note).run(ambiguous)
			expectEqual(t, result.Verdict, c.verdict)
			check.Contains(t, statuses(result.Stages), c.stages)
			expectEqual(t, result.Explanation.TutorNote == "Read from stdin.", c.verdict != record.Refused)
		})
	}
}

func TestAnExplanationOutlivesItsTutor(t *testing.T) {
	result := withModel(t, "", modeltest.OutOfQuota()).run(inC("int main() { return 4; }"))
	check.Contains(t, result.Explanation.Summary, "code 4")
	check.Contains(t, result.Stages[3].Detail, "quota")
}
