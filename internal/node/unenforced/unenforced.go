// Package unenforced finds the profiles that let unlisted egress through.
package unenforced

import (
	"fmt"
	"hardened/internal/node/nodesize"
	"hardened/internal/node/rootfile"
	"hardened/policy"
	"slices"
)

// Profiles returns a function that lists those of a config, as the next container would find it.
// The list is never nil. It is empty for a config that cannot be read, since that starts no container.
func Profiles(path string, optional bool) func() []string {
	reloader := rootfile.Reloader[[]string]{Path: path, IsOptional: optional, Parse: parse}
	return func() []string {
		names, err := reloader.Load()
		if err != nil {
			return []string{}
		}
		return append([]string{}, names...)
	}
}

func parse(files []policy.File) ([]string, error) {
	size, err := nodesize.Read()
	if err != nil {
		return nil, err
	}
	config, err := policy.LoadConfig(files, policy.Node{Size: size})
	if err != nil {
		return nil, err
	}
	return In(config), nil
}

// In names each such profile. One that records only by an exception is named "PROFILE for SELECTOR".
func In(config *policy.Config) (names []string) {
	for _, description := range config.Describe() {
		if records(config, description.Name, "all") {
			names = append(names, description.Name)
			continue
		}
		for _, e := range description.Exceptions {
			name := fmt.Sprintf("%s for %s", description.Name, e.Selector)
			if !slices.Contains(names, name) && records(config, description.Name, e.Selector) {
				names = append(names, name)
			}
		}
	}
	return names
}

func records(config *policy.Config, name, selector string) bool {
	caller, _ := policy.ParseCaller(selector) // the config has checked it
	profile, err := config.ProfileFor(caller, name)
	return err == nil && policy.Egress{Network: profile.Network}.ForUnlisted() == policy.Record
}
