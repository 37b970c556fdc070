package shim

import (
	"encoding/json"
	"errors"
	"hardened/internal/atomicfile"
	"hardened/internal/jsonfile"
	"os"
	"path/filepath"
	"time"

	taskapi "github.com/containerd/containerd/api/runtime/task/v3"
	"github.com/containerd/containerd/v2/core/mount"
	"github.com/containerd/containerd/v2/pkg/shim"
	"github.com/sirupsen/logrus"
	"google.golang.org/protobuf/types/known/timestamppb"
)

const (
	savedTaskFile    = "hardened-task.json"
	savedTaskVersion = 1
	killed           = 128 + 9
)

// savedTask is what the server leaves in a bundle of its first process, for the case that it dies itself.
type savedTask struct {
	Version int    `json:"version"`
	PID     uint32 `json:"pid"`
	exit
}

type exit struct {
	Code uint32    `json:"exit_code"`
	At   time.Time `json:"exited_at,omitzero"`
}

func (e exit) timestamp() *timestamppb.Timestamp { return timestamppb.New(e.At) }

func saveTask(bundle string, pid uint32, e exit) {
	content, err := json.Marshal(savedTask{savedTaskVersion, pid, e})
	if err == nil {
		err = atomicfile.Write(filepath.Join(bundle, savedTaskFile), content, 0o600)
	}
	if err != nil {
		logrus.Warnf("a crash of the shim would lose the exit code: %v", err)
	}
}

func readSavedTask(bundle string) (saved savedTask) {
	_ = jsonfile.Read(filepath.Join(bundle, savedTaskFile), &saved)
	if saved.At.IsZero() {
		saved.exit = exit{killed, time.Now()}
	}
	return saved
}

// cleanUp removes what a server has left of a task. containerd asks for that after any server's end.
func (in invocation) cleanUp() error {
	if err := errors.Join(in.runtime().Delete(in.id, true), unmountRoot(in.bundle)); err != nil {
		logrus.Warnf("clean up after %s: %v", in.id, err)
	}
	address, err := os.ReadFile(filepath.Join(in.bundle, addressFile))
	if err == nil && !shim.CanConnect(string(address)) {
		_ = shim.RemoveSocket(string(address))
	}
	saved := readSavedTask(in.bundle)
	return answer(&taskapi.DeleteResponse{Pid: saved.PID, ExitStatus: saved.Code, ExitedAt: saved.timestamp()})
}

func rootOf(bundle string) string { return filepath.Join(bundle, "rootfs") }

func unmountRoot(bundle string) error { return mount.UnmountRecursive(rootOf(bundle), 0) }
