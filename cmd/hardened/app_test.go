package main

import (
	"strings"
	"testing"
)

// answer runs a command line that gets no further than its help or its usage.
func answer(args ...string) (string, error) {
	var output strings.Builder
	app := newApp()
	app.Writer, app.HelpName = &output, app.Name
	err := app.Run(hoistFlags(app, append([]string{app.Name}, args...)))
	return output.String(), err
}

func TestAWrongCommandLeadsToTheRightOne(t *testing.T) {
	for line, want := range map[string]string{
		"version":          "try: hardened --version",
		"check":            "try: hardened doctor",
		"instal":           "try: hardened install",
		"chekpoint":        "try: hardened --help",
		"frobnicate":       "try: hardened --help",
		"audit verfy":      "try: hardened audit verify",
		"audit verify --x": "see hardened audit --help",
		"install":          "containerd, docker, k3s or rke2, as in: hardened install docker",
	} {
		if _, err := answer(strings.Fields(line)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestHelpIsGivenWhereverItIsAskedFor(t *testing.T) {
	for line, want := range map[string]string{
		"--help":          "register the runtime with containerd, docker, k3s or rke2",
		"help audit":      "verify checks",
		"audit --help":    "verify checks",
		"audit verify -h": "verify checks",
		"why job --help":  "[CONTAINER]",
		"help uninstall":  "[containerd|docker|k3s|rke2]",
	} {
		if output, err := answer(strings.Fields(line)...); err != nil || !strings.Contains(output, want) {
			t.Errorf("%s: got %v, and %s", line, err, output)
		}
	}
}
