package sandbox

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/policy"
	"hardened/sandbox/internal/explain"
	"hardened/sandbox/internal/intent"
	"hardened/sandbox/internal/scan"
	"slices"
	"strings"
)

// The stages in this file read source and never run it.
// They can reject it, and nothing that they find reaches a sandbox's terms.

func (r *run) scan() Scan {
	stage := r.begin(ScanStage)
	if !r.request.hasSource() {
		r.report(Skipped, "a command has no source")
		return Scan{}
	}
	r.report(Running, "")
	found := scan.Source(r.program.Submitted.Language, r.program.Submitted.Text)
	stage.Scan = &found
	if found.Class == scan.Plain {
		r.report(Passed, string(found.Class))
		return found
	}
	at := slices.IndexFunc(found.Findings, func(f Finding) bool { return f.Class == found.Class })
	gravest := found.Findings[at]
	if gravest.Line > 0 {
		gravest.Why = fmt.Sprintf("line %d %s", gravest.Line, gravest.Why)
	}
	reason := fmt.Sprintf("the scan found the source %s: %s", found.Class, gravest.Why)
	r.flag(policy.Ground(found.Class), string(found.Class), reason, found.Findings)
	return found
}

func (r *run) assess(found Scan) {
	stage := r.begin(IntentStage)
	switch {
	case r.result.Outcome == Rejected:
		r.report(Skipped, "the source was rejected")
		return
	case found.Class != scan.Ambiguous:
		r.report(Skipped, "only ambiguous source goes to a model")
		return
	case r.settings.Model.URL == "":
		r.report(Skipped, "no model is configured")
		return
	}
	r.report(Running, "asking the model")
	var assessment Assessment
	source := r.program.Submitted
	client, err := r.settings.model()
	if err == nil {
		assessment, err = intent.Assess(r.ctx, client, source.Language, source.Text, found.Findings)
	}
	if err != nil {
		reason := "the source is ambiguous, and could not be assessed: " + err.Error()
		r.flag(policy.UnassessedSource, err.Error(), reason, found.Findings)
		return
	}
	stage.Intent = &assessment
	detail := string(assessment.Intent)
	switch assessment.Intent {
	case intent.Benign:
		r.report(Passed, detail)
	case intent.Malicious:
		reason := "the model found the source malicious: " + assessment.Reason
		r.flag(policy.MaliciousSource, detail, reason, found.Findings)
	default:
		r.report(Flagged, detail)
	}
}

// flag ends a stage that has found something, and rejects the source if the operator has chosen so.
func (r *run) flag(ground policy.Ground, detail, reason string, findings []Finding) {
	if !slices.Contains(r.settings.Reject, ground) {
		r.report(Flagged, detail)
		return
	}
	explanation := Explanation{
		Kind:    explain.Kind(Rejected),
		Summary: "Your program was not run, because " + strings.TrimSuffix(reason, ".") + ".",
		Advice:  "Solve the task without what the marked lines do.",
	}
	for _, f := range findings {
		if f.Line > 0 {
			mark := Diagnostic{Line: f.Line, Severity: explain.Error, Message: f.Why, Code: f.Code}
			explanation.Diagnostics = append(explanation.Diagnostics, mark)
		}
	}
	fix := &policy.Fix{Advice: fmt.Sprintf("to run such source, take %q out of reject under [sandbox]", ground)}
	r.conclude(Rejected, Execution{Verdict: record.Refused, Reason: reason, Fix: fix, Hint: fix.Advice}, explanation)
	r.report(Failed, detail)
}

// explain adds a model's note to the explanation, which is useful without it.
func (r *run) explain() {
	r.begin(ExplainStage)
	hasFailed := r.result.Outcome != Accepted && r.result.Outcome != Rejected
	if r.settings.Model.URL == "" || !r.request.hasSource() || !hasFailed {
		r.report(Passed, "")
		return
	}
	r.report(Running, "asking the model")
	client, err := r.settings.model()
	if err == nil {
		r.result.Explanation, err = r.result.Explanation.WithTutorNote(r.ctx, client, r.program.Submitted)
	}
	if err != nil {
		r.report(Flagged, "there is no note from the model: "+err.Error())
		return
	}
	r.report(Passed, "")
}
