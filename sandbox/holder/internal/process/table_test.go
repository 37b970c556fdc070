package process

import (
	"errors"
	"hardened/sandbox/holder/internal/container"
	"hardened/sandbox/internal/errkind"
	"hardened/sandbox/internal/lasting"
	"testing"
	"testing/synctest"
	"time"
)

func (t *Table) addEnded(pid int, isTold bool) {
	p := newProcess(lasting.Command{}, &container.Child{PID: pid}, t.logs.New())
	p.exit.Store(&lasting.Exit{})
	if isTold {
		(&Reader{process: p}).ConfirmExit()
	}
	t.all = append(t.all, p)
}

func (t *Table) has(pid int) bool {
	t.List()
	_, err := t.Find(pid)
	return err == nil
}

func TestAnExitIsKeptUntilAMinuteAfterItIsTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var told, untold Table
		told.addEnded(1, true)
		untold.addEnded(1, false)
		time.Sleep(keptTime)
		if told.IsEmpty() {
			t.Error("it went too soon")
		}
		time.Sleep(time.Second)
		if !told.IsEmpty() || untold.IsEmpty() {
			t.Errorf("left are %v that was told, and %v that was not", told.List(), untold.List())
		}
	})
}

func TestPastTheBoundAToldExitGoesFirstAndThenTheOldest(t *testing.T) {
	var table Table
	const told = 50
	for pid := range maxEnded {
		table.addEnded(pid, pid == told)
	}
	if got := len(table.List()); got != maxEnded {
		t.Fatalf("%d are kept", got)
	}
	table.addEnded(1000, false)
	if table.has(told) || !table.has(0) {
		t.Error("the one that was told did not go first")
	}
	table.addEnded(1001, false)
	if table.has(0) || !table.has(1) || !table.has(1001) {
		t.Error("the oldest did not go next")
	}
}

func TestRunningProcessesAreBounded(t *testing.T) {
	var table Table
	for range maxRunning {
		if err := table.reserve(); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := table.Start(lasting.Command{Args: []string{"true"}}); !errors.Is(err, errkind.Busy) {
		t.Error(err)
	}
	table.release()
	if err := table.reserve(); err != nil {
		t.Error(err)
	}
}
