package sandbox

import (
	"context"
	"fmt"
	"hardened/runtime"
	"hardened/sandbox/internal/explain"
	"hardened/sandbox/internal/pipeline"
	"hardened/sandbox/internal/registry"
	"slices"
	"time"
)

// run carries one request through the four stages.
type run struct {
	terms
	ctx      context.Context
	service  *Service
	request  RunRequest
	progress Progress
	program  pipeline.Program

	result Result
	// stageBegan is when the last of the result's stages did.
	stageBegan time.Time
}

// Run takes a request through the four stages. Whatever the code does is in the result, and is no error.
func (s *Service) Run(ctx context.Context, request RunRequest, progress Progress) (Result, error) {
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
	caller := registry.OwnerOf(ctx).Name
	if err := s.runs.Enter(ctx, caller, r.settings.Concurrency, r.settings.Queue); err != nil {
		return Result{}, err
	}
	defer s.runs.Leave(caller)
	if err := r.applyConfig(); err != nil { // it may have changed during the wait
		return Result{}, err
	}

	r.result.Language = r.program.Submitted.Language
	r.assess(r.scan())
	if err := r.compileAndRun(); err != nil {
		return Result{}, err
	}
	r.explain()
	return r.result, nil
}

// applyConfig finds the request's language and terms under the config as it is now.
func (r *run) applyConfig() error {
	settings, err := r.service.current()
	if err != nil || settings == r.settings {
		return err
	}
	if asked := r.request; asked.hasSource() {
		r.program, err = pipeline.NewProgram(
			settings.Languages, settings.maker.Root, asked.Language, asked.Filename, asked.Source)
		if err != nil {
			return err
		}
	}
	r.terms, err = settings.terms(r.request.Confinement, r.program.Submitted.Language)
	r.owner = registry.OwnerOf(r.ctx).Caller
	return err
}

func (r *run) begin(name StageName) *Stage {
	r.result.Stages = append(r.result.Stages, Stage{Name: name})
	r.stageBegan = time.Now()
	return &r.result.Stages[len(r.result.Stages)-1]
}

// report moves the newest stage on.
func (r *run) report(status StageStatus, detail string) {
	stage := &r.result.Stages[len(r.result.Stages)-1]
	stage.Status = status
	stage.Detail = detail
	stage.DurationMS = time.Since(r.stageBegan).Milliseconds()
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
	if len(r.program.Compile) == 0 {
		return r.runCases(r.program.Files())
	}
	r.report(Running, "compiling")
	built, err := r.compile()
	if err != nil {
		return err
	}
	stage.Compilation = new(executionOf(built.Ending, MaxKeptCaseOutput))
	if built.Artefacts == nil {
		r.conclude(CompileError, executionOf(built.Ending, MaxKeptOutput), built.Explanation)
		r.report(Failed, "it did not compile")
		return nil
	}
	err = r.runCases(built.Artefacts)
	warnings := built.Explanation.Diagnostics
	r.result.Explanation.Diagnostics = append(r.result.Explanation.Diagnostics, warnings...)
	return err
}

func (r *run) conclude(outcome Outcome, execution Execution, explanation Explanation) {
	r.result.Outcome = outcome
	r.result.Execution = execution
	r.result.Explanation = explanation
}

func (r *run) compile() (c pipeline.Compilation, err error) {
	profile, err := sandboxProfile(r.settings.config, r.program.CompileProfile)
	if err != nil {
		return c, err
	}
	compiler := terms{settings: r.settings, profile: profile, owner: r.owner}
	cache, err := r.service.awaitCache(r.ctx, compiler, r.program)
	if err != nil {
		return c, err
	}
	sandbox, err := r.service.acquire(compiler, r.program.Files())
	if err != nil {
		return c, err
	}
	defer r.service.release(sandbox)
	return r.program.Build(r.ctx, sandbox, cache)
}

func (r *run) runCases(files []pipeline.File) error {
	cases := r.request.cases()
	accepted := 0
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
		outcome, explanation := r.grade(c, e, files)
		if accepted == i { // none has failed so far
			r.conclude(outcome, executionOf(e, MaxKeptOutput), explanation)
		}
		if outcome == Accepted {
			accepted++
		}
		if len(r.request.Cases) > 0 {
			graded := CaseResult{outcome, executionOf(e, MaxKeptCaseOutput), explanation.Summary}
			r.result.Cases = append(r.result.Cases, graded)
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

func (r *run) runCase(c Case, files []pipeline.File) (pipeline.Ending, error) {
	sandbox, err := r.service.acquire(r.terms, files)
	if err != nil {
		return pipeline.Ending{}, err
	}
	defer r.service.release(sandbox)
	listener := r.progress.listener()
	listener.HasCrashHandler = r.program.HasCrashHandler()
	if c.Expected != nil {
		listener.StdoutSize = 2 * MaxInputSize
	}
	args := slices.Concat(r.program.Expand(r.program.Run, sandbox.Limits().Memory), r.request.Command)
	command := runtime.Command{Args: args, Stdin: inputOf(r.request.Input, c.Stdin), IsLast: true}
	return pipeline.Execute(r.ctx, sandbox, command, listener)
}

func (r *run) grade(c Case, e pipeline.Ending, files []pipeline.File) (Outcome, Explanation) {
	if outcome := outcomeOf(e); outcome != Accepted || c.Expected == nil {
		return outcome, e.Explain(r.program.Submitted, files)
	}
	explanation := explain.Difference(*c.Expected, e.Stdout.Ends(), r.request.Tolerance)
	if explanation.Kind == explain.WrongAnswer {
		return WrongAnswer, explanation
	}
	return Accepted, explanation
}
