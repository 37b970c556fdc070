package jupyter

import (
	"context"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/holderapi"
	"hardened/sandbox/internal/lasting"
	"io"
	"strings"
	"syscall"
	"time"
)

const leaveTimeout = 5 * time.Second

// relay reads the stdout of relay.py.
type relay struct {
	holder  holderapi.Client
	process *holderapi.Attachment
	unread  []byte
	size    int
	// complaint is the end of its stderr.
	complaint []byte
	exit      *lasting.Exit
}

func (r *relay) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if err := r.advance(); err != nil {
			return 0, err
		}
	}
	count := copy(p, r.unread)
	r.unread = r.unread[count:]
	return count, nil
}

func (r *relay) advance() error {
	switch {
	case r.exit != nil && r.exit.Code == 0:
		return io.EOF
	case r.exit != nil && r.exit.IsOutOfMemory:
		return Broken.Errorf("the sandbox ran out of memory")
	case r.exit != nil && r.exit.Code == 128+int(syscall.SIGKILL): // as at the sandbox's end
		return errkind.Ended.Errorf("the sandbox's python3 was killed")
	case r.exit != nil:
		complaint := asText(strings.TrimSpace(string(r.complaint)))
		return Broken.Errorf("the sandbox's python3 has exited with status %d: %s", r.exit.Code, complaint)
	}
	event, err := r.process.Next()
	r.exit = event.Exit
	if err != nil || event.Output == nil {
		return err
	}
	r.size += len(event.Output.Data)
	switch {
	case r.size > maxAnswer:
		return Broken.Errorf("the sandbox has answered with more than %d MiB", maxAnswer>>20)
	case event.Output.Stream == lasting.Stdout:
		r.unread = event.Output.Data
	default:
		r.complaint = append(r.complaint, event.Output.Data...)
		r.complaint = r.complaint[max(0, len(r.complaint)-maxComplaint):]
	}
	return nil
}

// Close kills a relay that still runs, by which the bridge knows that its client has left.
func (r *relay) Close() error {
	if r.exit == nil {
		ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
		defer cancel()
		_ = r.holder.Signal(ctx, r.process.Process.PID, int(syscall.SIGKILL))
	}
	return r.process.Close()
}
