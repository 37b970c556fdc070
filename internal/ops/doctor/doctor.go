// Package doctor checks that a node can run hardened containers, and says how to mend what it cannot.
package doctor

import (
	"errors"
	"hardened/internal/node/unenforced"
	"hardened/policy"
	"hardened/runtime"
	"os"
	"slices"
)

// Status is how a check went.
type Status string

// The statuses. Only a failure means that containers cannot run or lack a layer, or that the config has a mistake.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
)

const configCheck = "config"

// Check is one finding.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	// Remedy is empty if all is well.
	Remedy string `json:"remedy,omitempty"`
}

func passed(name, detail string) Check { return Check{name, OK, detail, ""} }

func failed(name, detail, remedy string) Check { return Check{name, Failed, detail, remedy} }

// Healthy reports whether no check failed.
func Healthy(checks []Check) bool {
	return !slices.ContainsFunc(checks, func(c Check) bool { return c.Status == Failed })
}

// Verdict sums up the checks that failed, if any did. A mistake in the config may stop few containers, or none.
func Verdict(checks []Check) error {
	switch {
	case Healthy(checks):
		return nil
	case slices.ContainsFunc(checks, func(c Check) bool { return c.Status == Failed && c.Name != configCheck }):
		return errors.New("this node is not ready for hardened containers")
	}
	return errors.New("the config has a mistake, with the effect that its check names; no other check failed")
}

// Examine checks the kernel, the config and the engines, and then runs a container to prove each layer.
func Examine(rt *runtime.Runtime) ([]Check, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("doctor runs containers, so run it as root")
	}
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	checks := kernelChecks()
	canRun := Healthy(checks)
	if config, err := rt.Config(); err != nil {
		checks = append(checks, failed(configCheck, err.Error(), "no container can be created until that is mended"))
	} else {
		checks = append(checks, configChecks(config.Mistakes())...)
		checks = append(checks, unlistedChecks(config)...)
		checks = append(checks, engineChecks(program, rt.ConfigFile, config)...)
		checks = append(checks, gvisorChecks(config)...)
	}
	if !canRun {
		return checks, nil
	}
	layers, err := layerChecks(program)
	return append(checks, layers...), err
}

// unlistedChecks only warn, since recording is a step of a rollout.
func unlistedChecks(config *policy.Config) (checks []Check) {
	for _, name := range unenforced.In(config) {
		checks = append(checks, Check{
			"unlisted hosts", Warning, "egress is not enforced under " + name + `, whose network.unlisted is "record"`,
			`run hardened learn for the allowlist, and then set it to "deny"`,
		})
	}
	return checks
}

func configChecks(mistakes []policy.Mistake) []Check {
	if len(mistakes) == 0 {
		return []Check{passed(configCheck, "valid")}
	}
	var checks []Check
	for _, mistake := range mistakes {
		checks = append(checks, failed(configCheck, mistake.Problem, mistake.Effect()+" until that is mended"))
	}
	return checks
}
