package sandbox

import (
	"context"
	"errors"
	"fmt"
	"hardened/runtime"
	"hardened/sandbox/internal/explain"
	"hardened/sandbox/internal/queue"
	"slices"
	"time"
)

// run carries one request through the pipeline.
type run struct {
	ctx      context.Context
	service  *Service
	settings *settings
	request  RunRequest
	progress Progress
	program  program
	terms    terms

	result Result
	// stageBegan is when the last of the result's stages did.
	stageBegan time.Time
}

// Run takes a request through the four stages. Whatever the code does is in the result, and is no error.
func (s *Service) Run(ctx context.Context, request RunRequest, progress Progress) (_ Result, err error) {
	if err := request.check(); err != nil {
		return Result{}, err
	}
	ctx, leave, err := s.enter(ctx)
	if err != nil {
		return Result{}, err
	}
	defer leave()
	r := &run{ctx: ctx, service: s, request: request, progress: progress}
	if err := r.applyConfig(); err != nil {
		return Result{}, err
	}
	if err := s.runs.Enter(ctx, r.settings.Concurrency, r.settings.Queue); errors.Is(err, queue.ErrFull) {
		return Result{}, errorf(ErrBusy, "%d runs are under way and %d are waiting; try again later", r.settings.Concurrency, r.settings.Queue)
	} else if err != nil {
		return Result{}, context.Cause(ctx)
	}
	defer s.runs.Leave()
	if err := r.applyConfig(); err != nil { // it may have changed during the wait
		return Result{}, err
	}

	r.result.Language = r.program.source.Language
	r.assess(r.scan())
	if err := r.compileAndRun(); err != nil {
		return Result{}, err
	}
	r.tutor()
	return r.result, nil
}

// applyConfig finds the request's language and terms under the config as it is now.
func (r *run) applyConfig() error {
	settings, err := r.service.current()
	if err != nil || settings == r.settings {
		return err
	}
	r.settings = settings
	if r.program, err = settings.programOf(r.request); err != nil {
		return err
	}
	r.terms, err = settings.terms(r.request.Confinement, r.program.Language)
	return err
}

func (r *run) begin(name StageName) *Stage {
	r.result.Stages, r.stageBegan = append(r.result.Stages, Stage{Name: name}), time.Now()
	return &r.result.Stages[len(r.result.Stages)-1]
}

// report moves the newest stage on.
func (r *run) report(status StageStatus, detail string) {
	stage := &r.result.Stages[len(r.result.Stages)-1]
	stage.Status, stage.Detail, stage.DurationMS = status, detail, time.Since(r.stageBegan).Milliseconds()
	if r.progress.Stage != nil {
		r.progress.Stage(*stage)
	}
}

func (r *run) compileAndRun() error {
	stage := r.begin(RunStage)
	if r.result.Outcome == Rejected {
		r.report(Skipped, "the source was rejected")
		return nil
	}
	var built compilation
	if len(r.program.Compile) > 0 {
		r.report(Running, "compiling")
		var err error
		if built, err = r.compile(); err != nil {
			return err
		}
		if stage.Compilation = new(built.execution(MaxKeptCaseOutput)); built.artefacts == nil {
			r.result.Outcome, r.result.Execution, r.result.Explanation = CompileError, built.execution(MaxKeptOutput), built.explanation
			r.report(Failed, "it did not compile")
			return nil
		}
	} else if r.request.hasSource() {
		built.artefacts = []file{r.program.sourceFile()}
	}
	if err := r.runCases(built.artefacts); err != nil {
		return err
	}
	r.result.Explanation.Diagnostics = append(r.result.Explanation.Diagnostics, built.explanation.Diagnostics...) // its warnings
	return nil
}

func (r *run) runCases(files []file) error {
	cases, accepted := r.request.cases(), 0
	for i, c := range cases {
		if len(cases) == 1 {
			r.report(Running, "running")
		} else {
			r.report(Running, fmt.Sprintf("running case %d of %d", i+1, len(cases)))
		}
		e, err := r.runCase(c, files)
		if err != nil {
			return err
		}
		outcome, explanation := r.judge(c, e, files)
		if accepted == i { // none has failed so far
			r.result.Outcome, r.result.Execution, r.result.Explanation = outcome, e.execution(MaxKeptOutput), explanation
		}
		if outcome == Accepted {
			accepted++
		}
		if len(r.request.Cases) > 0 {
			r.result.Cases = append(r.result.Cases, CaseResult{outcome, e.execution(MaxKeptCaseOutput), explanation.Summary})
		}
	}
	status, detail := Failed, r.result.Reason
	if accepted == len(cases) {
		status = Passed
	}
	if len(cases) > 1 {
		detail = fmt.Sprintf("%d of %d cases were accepted", accepted, len(cases))
	} else if r.result.Outcome == WrongAnswer {
		detail = "the output is not the expected one"
	}
	r.report(status, detail)
	return nil
}

func (r *run) runCase(c Case, files []file) (ending, error) {
	b, err := r.service.take(r.settings, r.terms, files)
	if err != nil {
		return ending{}, err
	}
	defer r.service.discard(b)
	how := listening{stream: r.progress.Output, hasCrashHandler: r.program.hasCrashHandler()}
	if c.Expected != nil {
		how.stdoutSize = 2 * MaxInputSize
	}
	args := slices.Concat(r.program.fill(r.program.Run, b.Limits().Memory), r.request.Command)
	return execute(r.ctx, b, runtime.Command{Args: args, Stdin: inputOf(r.request.Input, c.Stdin), IsLast: true}, how)
}

func (r *run) judge(c Case, e ending, files []file) (Outcome, Explanation) {
	if !e.hasSucceeded() || c.Expected == nil {
		var binary []byte
		if e.crash != nil {
			binary = files[0].content
		}
		return e.outcome(), e.explain(r.program.source, binary)
	}
	explanation, differs := explain.Difference(*c.Expected, e.stdout.Ends(), r.request.Tolerance)
	if differs {
		return WrongAnswer, explanation
	}
	return Accepted, explanation
}
