package hooks

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/hooks/internal/behaviour"
	"hardened/hooks/internal/learn"
	"hardened/hooks/record"
	"hardened/policy"
	"strings"
)

// LearnOptions say what to learn from, and what to call it.
type LearnOptions struct {
	// Name is that of the new profile.
	Name string
	// Containers are queries as for [Why]. All ran under one profile that learns.
	Containers []string
	// Baseline is the absolute path at which the caller will save [Learned.Baseline], if it will.
	Baseline string
}

// Learned is what some runs have taught. Nothing of it is in force until it is saved.
type Learned struct {
	// Profile is a commented file for conf.d.
	Profile   string           `json:"profile"`
	Behaviour record.Behaviour `json:"behaviour"`
	// Baseline is the content of the file, if one was asked for.
	Baseline []byte `json:"-"`
}

// Learn merges what some containers did into the least profile that would let them do it again.
func Learn(config *policy.Config, options LearnOptions) (Learned, error) {
	lesson := learn.Lesson{Name: strings.ToLower(options.Name), Baseline: options.Baseline}
	if err := policy.CheckNewProfileName(lesson.Name); err != nil {
		return Learned{}, err
	}
	for _, query := range options.Containers {
		run, err := learnedRun(query)
		if err != nil {
			return Learned{}, err
		}
		lesson.Runs = append(lesson.Runs, run)
		if first := lesson.Runs[0].Profile; run.Profile != first {
			return Learned{}, fmt.Errorf("%s ran under the profile %s, and %s under %s; learn from runs under one",
				options.Containers[0], first, query, run.Profile)
		}
	}
	if len(lesson.Runs) == 0 {
		return Learned{}, errors.New("there are no containers to learn from")
	}
	under := lesson.Runs[0].Profile
	lesson.Default, _ = config.Profile("default")
	lesson.Under, _ = config.Profile(under)
	if lesson.Under == nil {
		return Learned{}, fmt.Errorf(
			"the config no longer has the profile %s, under which they ran, or a mistake stops it", under)
	}
	if under == lesson.Name {
		return Learned{}, fmt.Errorf(
			"the new profile extends %s, under which they ran, and so needs another name", under)
	}
	for _, description := range config.Describe() {
		if description.Name == under {
			lesson.Exceptions = description.Exceptions
		}
	}
	learned := Learned{Profile: lesson.Profile(), Behaviour: lesson.Behaviour()}
	var err error
	if options.Baseline != "" {
		if learned.Baseline, err = behaviour.FormatBaseline(learned.Behaviour); err != nil {
			return Learned{}, fmt.Errorf("the baseline: %w", err)
		}
	}
	return learned, nil
}

func learnedRun(query string) (record.Report, error) {
	if query == "" {
		return record.Report{}, errors.New("a container's name is empty")
	}
	run, err := Why(query)
	switch name := cmp.Or(run.Name, query); {
	case err != nil:
	case run.Verdict == record.Refused, run.Verdict == record.MonitorLost && run.Behaviour == nil:
		err = fmt.Errorf("nothing was recorded of %s: %s", name, run.Reason)
	case run.Behaviour == nil:
		err = fmt.Errorf("%s ran under the profile %s, which does not learn; "+
			"run it with --runtime=hardened-learn, or set learn = true under [profiles.%[2]s]", name, run.Profile)
	case len(run.Behaviour.Programs) == 0:
		err = fmt.Errorf("%s ran no program", name)
	}
	return run, err
}
