package hooks

import (
	"cmp"
	"errors"
	"fmt"
	"hardened/hooks/internal/behaviour"
	"hardened/hooks/internal/learn"
	"hardened/hooks/record"
	"hardened/policy"
	"slices"
	"strings"
	"time"
)

// LearnOptions say what to learn from, and what to call it.
type LearnOptions struct {
	// Name is that of the new profile, and of the group of destinations.
	Name string
	// Containers are queries as for [Why]. All ran under one profile that learns, or that records unlisted egress.
	Containers []string
	// Profile, in place of Containers, means all of its runs that recorded, unless they ended before Since.
	Profile string
	Since   time.Time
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

// Learn merges what some containers did into the least profile that would let them do it again. For containers that
// only recorded their egress, and for a whole profile, it gives their own profile the allowlist, and enforces it.
func Learn(config *policy.Config, options LearnOptions) (Learned, error) {
	options.Name = strings.ToLower(options.Name)
	if err := checkLearnOptions(options); err != nil {
		return Learned{}, err
	}
	if options.Profile != "" {
		return learnProfilesEgress(config, options)
	}
	runs, err := learnedRuns(options.Containers)
	if err != nil {
		return Learned{}, err
	}
	under, _ := config.Profile(runs[0].Profile)
	if under == nil {
		return Learned{}, fmt.Errorf(
			"the config no longer has the profile %s, under which they ran, or a mistake stops it", runs[0].Profile)
	}
	if !slices.ContainsFunc(runs, func(run record.Report) bool { return run.Behaviour == nil }) {
		return learnProfile(config, options, under, runs)
	}
	for i, run := range runs {
		if run.Unlisted != policy.UnlistedRecord {
			return Learned{}, fmt.Errorf("%s did not record its egress, and another of them did not learn; "+
				"learn from runs of one kind", options.Containers[i])
		}
	}
	return learnEgress(config, options, under, learn.NewReach(runs...))
}

func checkLearnOptions(options LearnOptions) error {
	switch {
	case options.Profile != "" && len(options.Containers) > 0:
		return errors.New("name either containers or a profile to learn from, and not both")
	case options.Profile == "" && len(options.Containers) == 0:
		return errors.New("there are no containers to learn from")
	case options.Profile == "" && !options.Since.IsZero():
		return errors.New("a time selects among a profile's runs, so it does not go with containers")
	case options.Profile != "":
		return policy.CheckGroupName(options.Name)
	}
	return policy.CheckNewProfileName(options.Name)
}

func learnProfile(
	config *policy.Config, options LearnOptions, under *policy.Profile, runs []record.Report,
) (learned Learned, err error) {
	if under.Name == options.Name {
		return Learned{}, fmt.Errorf(
			"the new profile extends %s, under which they ran, and so needs another name", under.Name)
	}
	if slices.ContainsFunc(runs, func(run record.Report) bool { return run.Unlisted == policy.UnlistedRecord }) {
		if err := checkNewGroup(config, options.Name); err != nil {
			return Learned{}, err
		}
	}
	lesson := learn.Lesson{
		Name: options.Name, Baseline: options.Baseline, Runs: runs,
		Under: under, Exceptions: exceptionsTo(config, under),
	}
	lesson.Default, _ = config.Profile("default")
	learned = Learned{Profile: lesson.Profile(), Behaviour: lesson.Behaviour()}
	if options.Baseline != "" {
		if learned.Baseline, err = behaviour.FormatBaseline(learned.Behaviour); err != nil {
			return Learned{}, fmt.Errorf("the baseline: %w", err)
		}
	}
	return learned, nil
}

func exceptionsTo(config *policy.Config, profile *policy.Profile) []policy.Exception {
	for _, description := range config.Describe() {
		if description.Name == profile.Name {
			return description.Exceptions
		}
	}
	return nil
}

func learnedRuns(queries []string) (runs []record.Report, _ error) {
	for _, query := range queries {
		run, err := learnedRun(query)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
		if first := runs[0].Profile; run.Profile != first {
			return nil, fmt.Errorf("%s ran under the profile %s, and %s under %s; learn from runs under one",
				queries[0], first, query, run.Profile)
		}
	}
	return runs, nil
}

func learnedRun(query string) (record.Report, error) {
	if query == "" {
		return record.Report{}, errors.New("a container's name is empty")
	}
	run, err := Why(query)
	switch name := cmp.Or(run.Name, query); {
	case err != nil:
	case run.Behaviour == nil && run.Unlisted == policy.UnlistedRecord:
	case run.Verdict == record.Refused, run.Verdict == record.MonitorLost && run.Behaviour == nil:
		err = fmt.Errorf("nothing was recorded of %s: %s", name, run.Reason)
	case run.Behaviour == nil:
		err = fmt.Errorf("%s ran under the profile %s, which does not learn; "+
			"run it with --runtime=hardened-learn, or set learn = true under [profiles.%[2]s]; "+
			`for its hosts alone, set network.unlisted = "record" there`, name, run.Profile)
	case len(run.Behaviour.Programs) == 0:
		err = fmt.Errorf("%s ran no program", name)
	}
	return run, err
}
