package hooks

import (
	"context"
	"errors"
	"fmt"
	"hardened/hooks/internal/learn"
	"hardened/hooks/record"
	"hardened/internal/layout"
	"hardened/policy"
	"slices"
	"strings"
	"time"
)

func learnProfilesEgress(config *policy.Config, options LearnOptions) (Learned, error) {
	under, err := config.Usable(strings.ToLower(options.Profile))
	if err != nil {
		return Learned{}, err
	}
	live, err := unloggedReports("") // first, so that a run which ends meanwhile is not missed
	if err != nil {
		return Learned{}, err
	}
	reach, err := reachUnder(layout.RecordsDir, under.Name, options.Since, live)
	if err != nil {
		return Learned{}, err
	}
	return learnEgress(config, options, under, reach)
}

func learnEgress(
	config *policy.Config, options LearnOptions, under *policy.Profile, reach *learn.Reach,
) (Learned, error) {
	if options.Baseline != "" {
		return Learned{}, errors.New("a baseline needs containers that you name, and that ran with learn = true")
	}
	if err := checkNewGroup(config, options.Name); err != nil {
		return Learned{}, err
	}
	allowlist := learn.Allowlist{
		Name: options.Name, Reach: reach, Under: under,
		Exceptions: exceptionsTo(config, under), IsWholeProfile: options.Profile != "",
	}
	return Learned{Profile: allowlist.DropIn(), Behaviour: record.Behaviour{Programs: []record.Program{}}}, nil
}

// checkNewGroup refuses a name that is taken. A second table would be a mistake, and a replacement would lose hosts.
func checkNewGroup(config *policy.Config, name string) error {
	for _, group := range config.Groups() {
		if group.Name == name {
			return fmt.Errorf("there is a group %s at %s already; choose another name, or remove that one",
				name, group.Place)
		}
	}
	return policy.CheckGroupName(name)
}

// reachUnder sums up a profile's runs that recorded: those in the audit log since a time, and those that still run.
func reachUnder(dir, profile string, since time.Time, live []record.Report) (*learn.Reach, error) {
	reach := learn.NewReach()
	isCounted := map[record.Container]bool{}
	// firstUses are all that is left of a run whose node lost power. Only a report has counts, and the caller.
	firstUses := map[record.Container][]record.Traffic{}
	add := func(run record.Report) {
		life := identityOf(run.Container)
		if run.Profile == profile && run.Unlisted == policy.UnlistedRecord && !isCounted[life] {
			isCounted[life] = true
			run.Reached = slices.Concat(firstUses[life], run.Reached)
			delete(firstUses, life)
			reach.Add(run)
		}
	}
	query := AuditQuery{Events: []record.Event{record.EventUnlisted, record.EventEnd}, Since: since}
	for entry, err := range readAudit(context.Background(), dir, query) {
		switch {
		case errors.Is(err, ErrDamagedEntry):
			reach.NoteGap()
		case err != nil:
			return nil, err
		case entry.Report != nil:
			add(*entry.Report)
		case entry.Traffic != nil && entry.Container != nil && entry.Container.Profile == profile:
			life := identityOf(*entry.Container)
			firstUses[life] = append(firstUses[life], record.Traffic{
				Kind: entry.Traffic.Kind, Destination: entry.Traffic.Destination,
				IsUnlisted: true, NeedsPrivate: entry.Traffic.NeedsPrivate,
				NeedsUnchecked: entry.Traffic.NeedsUnchecked,
			})
		}
	}
	for _, run := range live {
		add(run)
	}
	for _, uses := range firstUses {
		for _, traffic := range uses {
			reach.AddLost(traffic)
		}
	}
	if reach.Runs == 0 {
		const format = `there is no record of a run under the profile %s with network.unlisted = "record"`
		if since.IsZero() {
			return nil, fmt.Errorf(format, profile)
		}
		return nil, fmt.Errorf(format+" since %s", profile, since.Local().Format(time.DateTime))
	}
	return reach, nil
}

func identityOf(c record.Container) record.Container {
	return record.Container{ID: c.ID, Created: c.Created.UTC()}
}
