package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hardened/internal/atomicfile"
	"hardened/internal/layout"
	"hardened/internal/node/monitorapi"
	"hardened/internal/ops/install"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const (
	stagedConfig = layout.ConfigFile + ".new"
	// restartOwed outlasts an installer that fails between changing containerd's config and restarting it,
	// but not a reboot.
	restartOwed = "/run/hardened-restart-owed"
)

type node struct {
	name, binDir string
	// engine is what `hardened install` calls it, and engineVersion is containerd's.
	engine, engineVersion string
	// engineConfig is empty if install is to find it.
	engineConfig, restart string
}

// programs are those that the pod brings to the node.
var programs = []string{layout.MonitorProgram, layout.RuntimeProgram, layout.ShimProgram}

// payload is the content of the config, and of each program by its name.
type payload struct {
	programs map[string][]byte
	config   []byte
}

func readPayload(configFile string) (files payload, err error) {
	files.programs = map[string][]byte{}
	for _, name := range programs {
		if files.programs[name], err = os.ReadFile("/" + name); err != nil {
			return files, err
		}
	}
	files.config, err = os.ReadFile(configFile)
	return files, err
}

// install returns the handlers that containerd then has.
func (n node) install(files payload) ([]string, error) {
	if err := n.replaceFiles(files); err != nil {
		return nil, err
	}
	if err := n.renewMonitor(files.programs[layout.MonitorProgram]); err != nil {
		log.Println("the old monitor runs on:", err)
	}
	planned, err := n.register(n.binDir, "", "--dry-run")
	if err != nil {
		return nil, err
	}
	// The links and scripts in our own folder are read for each container, and need no restart.
	isContainerds := func(e install.Edit) bool { return !strings.HasPrefix(e.Path, layout.ConfigDir+"/") }
	if slices.ContainsFunc(planned.Edits, isContainerds) {
		if err := os.WriteFile(restartOwed, nil, 0o600); err != nil {
			return nil, err
		}
	}
	outcome, err := n.register(n.binDir, "")
	if err != nil {
		return nil, err
	}
	log.Println("registered", strings.Join(outcome.Runtimes, ", "))
	for _, note := range outcome.Notes {
		log.Println(note)
	}
	for _, warning := range outcome.Warnings {
		log.Println("warning:", warning.Problem)
	}
	return outcome.Runtimes, n.restartIfOwed()
}

// renewMonitor spares a monitor that is this release's already, since a hand-over cuts the connections that go by name.
func (n node) renewMonitor(program []byte) error {
	pid, _ := monitorapi.ListenerPID(layout.MonitorSocket)
	if running, err := os.ReadFile(fmt.Sprint("/proc/", pid, "/exe")); err != nil || bytes.Equal(running, program) {
		return nil
	}
	_, err := run(filepath.Join(n.binDir, layout.MonitorProgram), "--replace")
	return err
}

// replaceFiles replaces nothing until the new runtime has accepted both the new config and containerd's.
func (n node) replaceFiles(files payload) error {
	stage := filepath.Join(n.binDir, ".hardened.new")
	defer os.RemoveAll(stage)
	defer os.Remove(stagedConfig)
	if err := errors.Join(os.MkdirAll(stage, 0o755), os.MkdirAll(layout.ConfigDir, 0o755)); err != nil {
		return err
	}
	for name, content := range files.programs {
		if err := atomicfile.WriteDurably(filepath.Join(stage, name), content, 0o755); err != nil {
			return err
		}
	}
	if err := atomicfile.WriteDurably(stagedConfig, files.config, 0o644); err != nil {
		return err
	}
	planned, err := n.register(stage, stagedConfig, "--dry-run")
	if err != nil {
		return fmt.Errorf("the node is unchanged: %w", err)
	}
	if len(planned.Mistakes) > 0 {
		return fmt.Errorf("the node is unchanged: %s", planned.Mistakes[0].Problem)
	}
	// Programs first: a new runtime reads an old config, but an old one may not know the new keys.
	for _, name := range programs {
		if err := os.Rename(filepath.Join(stage, name), filepath.Join(n.binDir, name)); err != nil {
			return err
		}
	}
	return os.Rename(stagedConfig, layout.ConfigFile)
}

// register runs `hardened install` from a folder. An empty config is the node's.
func (n node) register(dir, config string, flags ...string) (outcome install.Outcome, err error) {
	args := []string{"install", "--json", "--engine-config=" + n.engineConfig, "--engine-version=" + n.engineVersion}
	args = slices.Concat(args, flags, []string{n.engine})
	if config != "" {
		args = append([]string{"--config", config}, args...)
	}
	output, err := run(filepath.Join(dir, layout.RuntimeProgram), args...)
	if err == nil {
		err = json.Unmarshal(output, &outcome)
	}
	return outcome, err
}

func (n node) restartIfOwed() error {
	if _, err := os.Stat(restartOwed); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	log.Println("restarting containerd:", n.restart)
	if _, err := run("/bin/sh", "-c", n.restart); err != nil {
		return fmt.Errorf("restart containerd: %w", err)
	}
	return os.Remove(restartOwed)
}

func run(program string, args ...string) ([]byte, error) {
	cmd := exec.Command(program, args...)
	cmd.Env = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(exit.Stderr))
	}
	return output, err
}
