package e2b

import (
	"math"
	"net/http"
	"time"
)

type metric struct {
	Time        time.Time `json:"timestamp"`
	UnixTime    int64     `json:"timestampUnix"`
	CPUs        int64     `json:"cpuCount"`
	CPUPercent  float64   `json:"cpuUsedPct"`
	MemoryUsed  int64     `json:"memUsed"`
	MemoryTotal int64     `json:"memTotal"`
	// MemoryCache must be there, and is not measured.
	MemoryCache int64 `json:"memCache"`
	DiskUsed    int64 `json:"diskUsed"`
	DiskTotal   int64 `json:"diskTotal"`
}

func listMetrics(x *exchange) error {
	start, err := x.number("start", 0, 0, math.MaxInt64)
	if err != nil {
		return err
	}
	end, err := x.number("end", math.MaxInt64, 0, math.MaxInt64)
	if err != nil {
		return err
	}
	samples, err := x.backend.Samples(x.r.Context(), x.sandbox.ID)
	if err != nil {
		return err
	}
	metrics := []metric{}
	for _, s := range samples {
		if at := s.Time.Unix(); start <= at && at <= end {
			metrics = append(metrics, metric{
				Time: s.Time, UnixTime: at, CPUs: cpusOf(x.sandbox), CPUPercent: s.CPUPercent,
				MemoryUsed: s.MemoryBytes, MemoryTotal: x.sandbox.Limits.Memory,
				DiskUsed: s.DiskWrittenBytes, DiskTotal: x.sandbox.Limits.DiskWrite,
			})
		}
	}
	return x.reply(http.StatusOK, metrics)
}
