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

// The stages in this file read source and never run it. They can reject it, and nothing that they find reaches a sandbox's terms.

func (r *run) scan() Scan {
	stage := r.begin(ScanStage)
	if !r.request.hasSource() {
		r.report(Skipped, "a command has no source")
		return Scan{}
	}
	r.report(Running, "")
	found := scan.Source(r.program.source.Language, r.program.source.Text)
	stage.Scan = &found
	if found.Class == scan.Plain {
		r.report(Passed, string(found.Class))
		return found
	}
	gravest := found.Findings[slices.IndexFunc(found.Findings, func(f Finding) bool { return f.Class == found.Class })]
	reason := fmt.Sprintf("the scan found the source %s: %s", found.Class, gravest.Why)
	if gravest.Line > 0 {
		reason = fmt.Sprintf("the scan found the source %s: line %d %s", found.Class, gravest.Line, gravest.Why)
	}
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
	client, err := r.settings.model()
	if err == nil {
		assessment, err = intent.Assess(r.ctx, client, r.program.source.Language, r.program.source.Text, found.Findings)
	}
	if err != nil {
		r.flag(policy.UnassessedSource, err.Error(), "the source is ambiguous, and could not be assessed: "+err.Error(), found.Findings)
		return
	}
	switch stage.Intent = &assessment; assessment.Intent {
	case intent.Benign:
		r.report(Passed, string(assessment.Intent))
	case intent.Malicious:
		r.flag(policy.MaliciousSource, string(assessment.Intent), "the model found the source malicious: "+assessment.Reason, found.Findings)
	default:
		r.report(Flagged, string(assessment.Intent))
	}
}

// flag ends a stage that has found something, and rejects the source if the operator has chosen so.
func (r *run) flag(ground policy.Ground, detail, reason string, findings []Finding) {
	if !slices.Contains(r.settings.Reject, ground) {
		r.report(Flagged, detail)
		return
	}
	r.result.Outcome = Rejected
	r.result.Execution = Execution{Verdict: record.Refused, Reason: reason, Hint: fmt.Sprintf("to run such source, take %q out of reject under [sandbox]", ground)}
	r.result.Explanation = Explanation{
		Kind: explain.Kind(Rejected), Summary: "Your program was not run, because " + strings.TrimSuffix(reason, ".") + ".",
		Advice: "Solve the task without what the marked lines do.",
	}
	for _, f := range findings {
		if f.Line > 0 {
			r.result.Explanation.Diagnostics = append(r.result.Explanation.Diagnostics, Diagnostic{Line: f.Line, Severity: explain.Error, Message: f.Why, Code: f.Code})
		}
	}
	r.report(Failed, detail)
}

// tutor completes the explanation, which is useful without it.
func (r *run) tutor() {
	r.begin(ExplainStage)
	if r.settings.Model.URL == "" || !r.request.hasSource() || r.result.Outcome == Accepted || r.result.Outcome == Rejected {
		r.report(Passed, "")
		return
	}
	r.report(Running, "asking the model")
	client, err := r.settings.model()
	if err == nil {
		r.result.Explanation, err = r.result.Explanation.WithTutorNote(r.ctx, client, r.program.source)
	}
	if err != nil {
		r.report(Flagged, "there is no tutor's note: "+err.Error())
		return
	}
	r.report(Passed, "")
}
