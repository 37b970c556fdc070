package explain

import (
	"cmp"
	"hardened/hooks/record"
	"slices"
)

const maxDiagnostics = 20

// Compilation explains a compiler's end, from its stdout and stderr together. A Success may still have warnings.
func Compilation(source Source, report record.Report, output string) Explanation {
	if stop, ok := explainStop("The compiler", report); ok {
		if stop.Kind != SandboxFailure {
			stop.Advice = "Look for a huge initialised array, a macro or template that expands without end, " +
				"or an include of something that is no header."
		}
		return stop
	}
	listing := newListing(source)
	printed := splitLines(output[:min(len(output), maxRead)])
	problems := languageNamed(source.Language).compilerProblems(listing, printed)
	errors := slices.DeleteFunc(slices.Clone(problems), func(p problem) bool { return p.isWarning })
	explanation := Explanation{Kind: Success, Summary: "Your program compiled."}
	if !IsSuccess(report) {
		first := problem{message: cmp.Or(printed.firstUnindented(), "the compiler "+report.Reason)}
		if len(errors) > 0 {
			first = errors[max(slices.IndexFunc(errors, func(p problem) bool { return p.line > 0 }), 0)]
		}
		advice := compilerAdvice.on(first.message)
		explanation = listing.explain(CompileError, "Your program does not compile", first, advice)
		if len(errors) > 1 {
			explanation.Advice = join(advice, "Fix the first error first: the others often follow from it.")
		}
	}
	warnings := slices.DeleteFunc(problems, func(p problem) bool { return !p.isWarning })
	explanation.Diagnostics = listing.diagnoseAll(append(errors, warnings...))
	return explanation
}

func (l listing) diagnoseAll(problems []problem) []Diagnostic {
	problems = slices.DeleteFunc(problems, func(p problem) bool { return p.line == 0 })
	var diagnostics []Diagnostic
	for _, p := range problems[:min(len(problems), maxDiagnostics)] {
		diagnostics = append(diagnostics, l.diagnose(p, compilerAdvice.on(p.message)))
	}
	return slices.Compact(diagnostics)
}
