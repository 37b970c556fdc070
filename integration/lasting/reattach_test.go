package lasting

import (
	"hardened/integration/internal/check"
	"hardened/sandbox/client"
	"io"
	"testing"
)

func TestExecOutlastsARestartOfTheService(t *testing.T) {
	const script = `echo one; read word; echo $word; read word; echo $word; exit 7`
	box := create(t, client.Spec{})
	cmd := alicesCommand("exec", "-i", box.ID, "sh", "-c", script)
	input, output := check.Must(cmd.StdinPipe())(t), check.Must(cmd.StdoutPipe())(t)
	check.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	expect := func(want string) {
		line := make([]byte, len(want))
		check.Must(io.ReadFull(output, line))(t)
		check.Equal(t, "the output", string(line), want)
	}
	expect("one\n")
	service.Stop()
	check.NoError(t, service.StartAgain())
	check.NoError(t, box.Input(t.Context(), check.Must(box.Processes(t.Context()))(t)[0].PID, []byte("two\n")))
	expect("two\n")
	service.Kill()
	check.Must(io.WriteString(input, "typed meanwhile\n"))(t)
	check.NoError(t, service.StartAgain())
	expect("typed meanwhile\n")
	check.Equal(t, "the rest", string(check.Must(io.ReadAll(output))(t)), "")
	_ = cmd.Wait()
	check.Equal(t, "the exit code", cmd.ProcessState.ExitCode(), 7)
}
