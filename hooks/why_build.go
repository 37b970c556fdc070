package hooks

import (
	"hardened/hooks/record"
	"syscall"
)

// wasCancelled reports whether BuildKit killed a step, as it does to those that run beside one that fails.
func wasCancelled(r record.Report) bool {
	return r.Step != "" && r.Verdict == record.Signaled && r.Signal == int(syscall.SIGKILL)
}

// failedBeside returns the step that failed while the last one ran, or else that last one.
func failedBeside(dir string, last record.Report, list lister) (record.Report, error) {
	entries := 0
	for report, err := range reports(dir, containerQuery{text: record.BuildName}, false, list) {
		hasFailed := report.Verdict == record.Refused || report.ExitCode != nil && *report.ExitCode != 0
		switch {
		case err != nil:
			return record.Report{}, err
		case report.ID == last.ID:
			entries++
			if entries == 2 { // its end, and then its creation
				return last, nil
			}
		case report.Step != "" && hasFailed && !wasCancelled(report):
			return report, nil
		}
	}
	return last, nil
}
