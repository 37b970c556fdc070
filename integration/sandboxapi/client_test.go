package sandboxapi

import (
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"hardened/sandbox/client"
	"net/http"
	"strings"
	"testing"
)

func TestGoClientCreatesExecutesAndDestroys(t *testing.T) {
	c, ctx := clientOf(t, alice), t.Context()
	box := check.Must(c.Create(ctx, client.Confinement{Profile: "red", MemoryBytes: 64 << 20}))(t)
	check.Equal(t, "its memory", box.Limits.Memory, 64<<20)

	const name, content = "a folder/100% & more?.bin", "\x00\xff"
	check.NoError(t, c.PutFile(ctx, box.ID, name, []byte(content)))
	request := shell(`cat "$FILE" - >joined; echo done`)
	request.Env, request.Stdin = []string{"FILE=" + name}, " and stdin"
	result := check.Must(c.Exec(ctx, box.ID, request, client.Progress{}))(t)
	check.Equal(t, "the outcome", result.Outcome, client.Accepted)
	check.Equal(t, "stdout", result.Stdout, "done\n")
	check.Equal(t, "the file", string(check.Must(c.GetFile(ctx, box.ID, "/tmp/joined"))(t)), content+" and stdin")
	_, err := c.GetFile(ctx, box.ID, "../etc/passwd")
	checkRefusal(t, err, http.StatusForbidden, "outside /tmp")

	check.NoError(t, c.Destroy(ctx, box.ID))
	_, err = c.Exec(ctx, box.ID, request, client.Progress{})
	checkRefusal(t, err, http.StatusNotFound, box.ID)
	if report := check.Must(rig.Why(result.AuditID))(t); report.Verdict == record.Running {
		t.Errorf("it is still running: %+v", report)
	}
}

func TestGoClientHearsEachStageAndAllOutput(t *testing.T) {
	var heard []string
	printed := map[string]string{}
	result := check.Must(clientOf(t, alice).Run(t.Context(), client.RunRequest{
		Language: "shell", Source: `read n; echo "$((n * 2)) €"; echo aside >&2`,
		Cases: []client.Case{{Stdin: "2\n", Expected: new("4 €")}, {Stdin: "3\n", Expected: new("7 €")}},
	}, client.Progress{
		Stage: func(stage client.Stage) {
			if stage.Status != "running" {
				heard = append(heard, stage.Name+" "+stage.Status)
			}
		},
		Output: func(stream, text string) { printed[stream] += text },
	}))(t)
	check.Equal(t, "the stages", strings.Join(heard, ", "), "scan passed, intent skipped, run failed, explain passed")
	check.Equal(t, "stdout", printed["stdout"], "4 €\n6 €\n")
	check.Equal(t, "stderr", printed["stderr"], "aside\naside\n")
	check.Equal(t, "the outcome", result.Outcome, client.WrongAnswer)
	check.Equal(t, "the first case", result.Cases[0].Outcome, client.Accepted)
}

func TestOutputArrivesWhileTheCommandRuns(t *testing.T) {
	c, ctx := clientOf(t, alice), t.Context()
	id := newSandbox(t, c)
	ended := inBackground(t, func(progress client.Progress) (client.Result, error) { return c.Exec(ctx, id, sleeper, progress) })
	_, err := c.Exec(ctx, id, shell("true"), client.Progress{})
	checkRefusal(t, err, http.StatusTooManyRequests, "one at a time")
	check.NoError(t, c.Destroy(ctx, id))
	checkRefusal(t, <-ended, http.StatusConflict, "destroyed")
}
