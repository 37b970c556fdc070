package install

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hardened/internal/plaintext"
	"os"
	"regexp"
	"slices"

	"github.com/pelletier/go-toml/v2"
)

const (
	ociHeading      = "[worker.oci]"
	restartBuildKit = "systemctl restart buildkit"
)

// buildKit is buildkitd.toml, and the flags of the buildkitd that reads it.
type buildKit struct {
	o     Options
	file  configFile
	words []string
	// process is its folder in /proc, if it runs.
	process string
}

// ociWorker is what is read of [worker.oci].
type ociWorker struct {
	Enabled                            *bool
	Binary, NetworkMode, CNIConfigPath string
}

func openBuildKit(o Options) (buildKit, error) {
	b := buildKit{o: o}
	if own, _ := o.findProcesses("buildkitd"); len(own) > 0 {
		b.process = own[0]
	}
	b.words = slices.Concat(commandLine(b.process), o.unitWords("buildkit"))
	path := cmp.Or(o.pathFlag(b.words, "--config"), o.root+"/etc/buildkit/buildkitd.toml")
	if o.EngineConfig != "" && o.EngineConfig != path {
		path = o.EngineConfig
		b = buildKit{o: o}
	}
	var err error
	b.file, err = readConfigFile(path)
	return b, err
}

func parseOCIWorker(content []byte) (ociWorker, error) {
	var config struct{ Worker struct{ OCI ociWorker } }
	err := toml.Unmarshal(plaintext.Decode(content), &config)
	return config.Worker.OCI, err
}

func (b buildKit) files() []configFile { return []configFile{b.file} }

func (b buildKit) shim() (bool, string) { return false, "" }

func (b buildKit) apply([]byte) string { return "To apply it, run: " + restartBuildKit }

// strip goes by lines, which keeps the comments. It takes the heading too if that is then the end of the file.
func (b buildKit) strip(content []byte) ([]byte, error) {
	line := regexp.MustCompile(`(?m)^[ \t]*binary[ \t]*=.*\n?`)
	rest := line.ReplaceAllFunc(plaintext.Decode(content), func(line []byte) []byte {
		if b.o.isUsedBy(line) {
			return nil
		}
		return line
	})
	rest = regexp.MustCompile(`(?m)\n?^`+regexp.QuoteMeta(ociHeading)+`\s*\z`).ReplaceAll(rest, nil)
	if len(bytes.TrimSpace(rest)) == 0 {
		return nil, nil
	}
	return rest, nil
}

func (b buildKit) register(handlers []handler) ([][]byte, error) {
	rest, err := b.strip(b.file.content)
	if err == nil && len(handlers) > 0 {
		rest, err = b.withBinary(rest, handlers[0].program)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.file.path, err)
	}
	return [][]byte{rest}, nil
}

func (b buildKit) withBinary(rest []byte, program string) ([]byte, error) {
	worker, err := parseOCIWorker(b.file.content)
	switch other := cmp.Or(flagValue(b.words, "--oci-worker-binary"), program); {
	case err != nil:
		return nil, fmt.Errorf("not valid: %w", err)
	case other != program:
		return nil, fmt.Errorf("--oci-worker-binary %s on buildkitd's command line outranks it; remove that", other)
	case worker.Binary == program:
		return b.file.content, nil
	case worker.Binary != "" && !b.o.isOurProgram(worker.Binary):
		return nil, fmt.Errorf("binary under %s is %q already; remove it first", ociHeading, worker.Binary)
	}
	line := fmt.Appendf(nil, "\n  binary = %q", program)
	var edited []byte
	switch at := regexp.MustCompile(`(?m)^[ \t]*` + regexp.QuoteMeta(ociHeading) + `[^\r\n]*`).FindIndex(rest); {
	case at != nil:
		edited = slices.Concat(rest[:at[1]], line, rest[at[1]:])
	case len(rest) > 0:
		edited = slices.Concat(rest, []byte("\n"+ociHeading), line, []byte("\n"))
	default:
		edited = slices.Concat([]byte(ociHeading), line, []byte("\n"))
	}
	if worker, err := parseOCIWorker(edited); err != nil || worker.Binary != program {
		return nil, fmt.Errorf("worker.oci cannot be edited as it is written; give it the heading %s", ociHeading)
	}
	return edited, nil
}

// obstacle returns what, apart from its binary, keeps the worker's steps from running under the floor.
func (b buildKit) obstacle(profile string) *Warning {
	worker, _ := parseOCIWorker(b.file.content)
	if worker.Enabled != nil && !*worker.Enabled || flagValue(b.words, "--oci-worker") == "false" {
		return &Warning{
			"buildkitd's OCI worker is off, and its containerd worker runs each RUN with no floor",
			"turn the OCI worker on, in " + b.file.path + " and on buildkitd's command line",
		}
	}
	mode := cmp.Or(flagValue(b.words, "--oci-worker-net"), worker.NetworkMode, "auto")
	cni := cmp.Or(flagValue(b.words, "--oci-cni-config-path"), worker.CNIConfigPath, "/etc/buildkit/cni.json")
	_, err := os.Stat(b.o.root + cni)
	if isHosts := mode == "host" || mode == "auto" && err != nil; isHosts && !b.o.permitsHostNetwork(profile) {
		return &Warning{
			"buildkitd gives each step the host's network, which is refused",
			`set networkMode = "bridge" under ` + ociHeading + " in " + b.file.path + ", and run: " + restartBuildKit,
		}
	}
	return nil
}

func (o Options) permitsHostNetwork(name string) bool {
	if o.Policy == nil {
		return false
	}
	profile, err := StepProfile(o.Policy, name)
	return err == nil && slices.Contains(profile.Permit.HostNamespaces, "network")
}

// coverBuildKit plans the script, and the line that names it in buildkitd's config.
func (outcome *Outcome) coverBuildKit(o Options, handlers []handler) error {
	if o.Shim != nil && *o.Shim {
		return errors.New("buildkitd runs no shim; leave out --shim")
	}
	b, err := openBuildKit(o)
	if err != nil {
		return err
	}
	if obstacle := b.obstacle(o.buildsProfile()); obstacle != nil {
		outcome.Warnings = append(outcome.Warnings, *obstacle)
	}
	outcome.Runtimes = []string{handlers[0].name}
	o.Shim = new(false)
	return outcome.register(o, handlers)
}

// BuildKitsBuilds goes by buildkitd's config and flags.
func BuildKitsBuilds(o Options) Coverage {
	b, readErr := openBuildKit(o)
	worker, err := parseOCIWorker(b.file.content)
	if err = cmp.Or(readErr, err); err != nil {
		return uncovered(b.file.path+": "+err.Error(), "mend that")
	}
	coverage := o.coverageBy(cmp.Or(flagValue(b.words, "--oci-worker-binary"), worker.Binary))
	if !coverage.IsCovered {
		return coverage
	}
	if info, err := os.Stat(b.file.path); err == nil && b.process != "" && info.ModTime().After(startOf(b.process)) {
		return uncovered("the running buildkitd is older than "+b.file.path, "run: "+restartBuildKit)
	}
	coverage.Gap = b.obstacle(coverage.Profile)
	return coverage
}

// ForeignBuildKits returns how many buildkitds run in containers or without root, and so out of install's reach.
func ForeignBuildKits() int {
	_, foreign := Options{}.findProcesses("buildkitd")
	return len(foreign)
}
