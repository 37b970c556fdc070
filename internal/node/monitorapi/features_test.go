package monitorapi

import (
	"encoding/json"
	"hardened/internal/syscalls"
	"hardened/policy"
	"slices"
	"testing"
)

func TestTheFirstMonitorFailsAReportedSocketAndNothingMore(t *testing.T) {
	for _, task := range []policy.Task{
		{},
		{Syscalls: []string{"socket"}},
		{Syscalls: []string{"execve", "socket"}},
		{Syscalls: []string{"execve"}},
		{IsOneProgram: true},
	} {
		listed := slices.Clone(task.Syscalls)
		var got Request
		content, _ := json.Marshal(Request{Registration: &Registration{Task: task}}.versioned())
		if err := json.Unmarshal(content, &got); err != nil {
			t.Fatal(err)
		}
		for _, name := range syscalls.Notifiable() {
			want := syscalls.IsLeftOut(name, listed, nil) || name == "socket" && !task.IsOneProgram
			if syscalls.IsLeftOut(name, got.Registration.Task.Syscalls, nil) != want {
				t.Fatalf("with the list %v, %s is left out: %v", listed, name, !want)
			}
		}
		if !slices.Equal(task.Syscalls, listed) {
			t.Errorf("the caller's list has become %v", task.Syscalls)
		}
	}
}
