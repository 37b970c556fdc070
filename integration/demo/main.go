// Command demo shows the four protections on real containers, in a private host that needs no engine and no image.
package main

import (
	"errors"
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/rig"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// scene is one container, and what must become of it.
type scene struct {
	heading, id, about string
	command            []string
	output             string
	verdict            record.Verdict
}

var scenes = []scene{
	{
		"1. System calls are denied by default", "mounter", "It has no seccomp profile of its own, and tries to mount a filesystem.",
		[]string{"mount"},
		"EPERM", record.Exited,
	},
	{
		"2. Resources are capped", "hog", "It asks for no limits, and fills 600 MiB of memory.",
		[]string{"allocate", "600"},
		"", record.MemoryExceeded,
	},
	{
		"3. Egress is denied by default", "caller", "It has a route to a test server, and connects to it.",
		[]string{"connect", "tcp", rig.Server4 + ":" + rig.EchoPort},
		"EPERM", record.Exited,
	},
	{
		"4. An escape attempt kills the container", "intruder", "A child process calls init_module, while its parent means to go on for a minute.",
		[]string{"survive", "call", "init_module"},
		"", record.PolicyViolation,
	},
}

func main() {
	rig.Enter()
	log.SetFlags(0)
	if err := demo(); err != nil {
		log.Fatal("The demo failed: ", err)
	}
}

func demo() error {
	root, rootErr := os.MkdirTemp("", "root")
	outside, outsideErr := rig.NewOutside()
	lan, lanErr := rig.NewLAN()
	if err := errors.Join(rootErr, outsideErr, lanErr, rig.MakeRoot(root, false)); err != nil {
		return err
	}
	for _, s := range scenes {
		spec := rig.NewSpec(root, slices.Concat([]string{"probe"}, s.command)...)
		rig.JoinNamespace(spec, specs.NetworkNamespace, lan.Path)
		if err := s.play(spec); err != nil {
			return err
		}
	}
	if packets := outside.Packets(); packets > 0 {
		return fmt.Errorf("the test server got %d packets", packets)
	}
	fmt.Print("\nAll four protections held, and the test server got no packet.\n\n")
	if err := show("audit", "verify").Err(); err != nil {
		return err
	}
	fmt.Println("\nThis ran in a private host, which is now removed. To use it with Docker:\n" +
		"  sudo make install && sudo hardened install docker && sudo systemctl reload docker")
	return nil
}

func (s scene) play(spec *specs.Spec) error {
	bundle, err := rig.WriteBundle(spec)
	if err = errors.Join(err, os.Chdir(bundle)); err != nil {
		return err
	}
	fmt.Printf("\n%s\n\n  The container runs `%s`.\n  %s\n\n", s.heading, strings.Join(spec.Process.Args, " "), s.about)
	result := show("run", s.id)
	show("why", s.id)
	report, err := rig.Why(s.id)
	if err == nil && (result.Stdout != s.output || report.Verdict != s.verdict) {
		err = fmt.Errorf("expected the output %q and the verdict %s", s.output, s.verdict)
	}
	return err
}

func show(args ...string) rig.Result {
	result := rig.Run(rig.Hardened, args...)
	fmt.Println("  $ hardened", strings.Join(args, " "))
	for line := range strings.Lines(strings.TrimSpace(result.Stdout+"\n"+result.Stderr) + "\n") {
		fmt.Println(strings.TrimRight("  "+line, " \n"))
	}
	return result
}
