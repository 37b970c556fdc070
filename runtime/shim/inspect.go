package shim

import (
	"fmt"
	"strings"

	"github.com/containerd/cgroups/v3/cgroup1"
	"github.com/containerd/cgroups/v3/cgroup2"
	taskapi "github.com/containerd/containerd/api/runtime/task/v3"
	runc "github.com/containerd/containerd/api/types/runc/options"
	tasktypes "github.com/containerd/containerd/api/types/task"
	"github.com/containerd/errdefs"
	"github.com/containerd/typeurl/v2"
	"github.com/opencontainers/cgroups"
)

const cgroupMount = "/sys/fs/cgroup"

func (t *task) pids(*taskapi.PidsRequest) (*taskapi.PidsResponse, error) {
	pids, err := t.container.Processes()
	if err != nil {
		return nil, err
	}
	execIDs := map[uint32]string{}
	t.execs.Range(func(_, value any) bool {
		if p := value.(*process); !p.hasExited() {
			execIDs[p.pid()] = p.id
		}
		return true
	})
	response := &taskapi.PidsResponse{}
	for _, pid := range pids {
		info := &tasktypes.ProcessInfo{Pid: uint32(pid)}
		if id := execIDs[info.Pid]; id != "" {
			if info.Info, err = typeurl.MarshalAnyToProto(&runc.ProcessDetails{ExecID: id}); err != nil {
				return nil, err
			}
		}
		response.Processes = append(response.Processes, info)
	}
	return response, nil
}

func (t *task) stats(*taskapi.StatsRequest) (*taskapi.StatsResponse, error) {
	metrics, err := readMetrics(t.container.CgroupFolders())
	if err != nil {
		return nil, fmt.Errorf("%w: %w", err, errdefs.ErrNotFound)
	}
	stats, err := typeurl.MarshalAnyToProto(metrics)
	return &taskapi.StatsResponse{Stats: stats}, err
}

// readMetrics uses containerd's own reader, whose types its clients expect.
func readMetrics(folders map[string]string) (any, error) {
	if cgroups.IsCgroup2UnifiedMode() {
		cgroup, err := cgroup2.Load(strings.TrimPrefix(folders[""], cgroupMount))
		if err != nil {
			return nil, err
		}
		return cgroup.Stat()
	}
	pathOf := func(controller cgroup1.Name) (string, error) {
		// What follows the hierarchy's own folder, which may be named after several controllers.
		_, path, isActive := strings.Cut(strings.TrimPrefix(folders[string(controller)], cgroupMount+"/"), "/")
		if !isActive {
			return "", cgroup1.ErrControllerNotActive
		}
		return "/" + path, nil
	}
	cgroup, err := cgroup1.Load(pathOf, func(config *cgroup1.InitConfig) error {
		config.InitCheck = cgroup1.AllowAny
		return nil
	})
	if err != nil {
		return nil, err
	}
	return cgroup.Stat(cgroup1.IgnoreNotExist)
}
