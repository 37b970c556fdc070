//go:build lane

package software

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestCorrectProgramsPassUnderJudge(t *testing.T) {
	out := t.TempDir()
	check.NoError(t, os.Chmod(out, 0o777))
	w := workload{name: "judge", image: shared, options: nobody + " --volume " + out + ":/out"}
	name, result := w.run(t, "hardened-compile")
	check.OK(t, result)
	checkUnharmed(t, name, "0")

	for _, command := range []string{"/out/sum", "python3 /case/sum.py", "java -cp /out Sum"} {
		name, args := w.container(t, "hardened-judge", "")
		run := exec.Command("docker", slices.Concat([]string{"run", "--interactive"}, args[:slices.Index(args, w.image.name)+1], strings.Fields(command))...)
		run.Stdin = strings.NewReader("100000\n")
		check.Prints(t, rig.RunCmd(run), "5000050000")
		checkUnharmed(t, name, "0")
	}
}
