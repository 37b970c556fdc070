package container

import (
	"errors"
	"fmt"
	"hardened/hooks/internal/assess"
	"hardened/hooks/internal/live"
	"hardened/hooks/record"
	"hardened/internal/node/monitorapi"
	"hardened/policy"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// ask makes a request in the background. Its answer is "waiting" until it has one.
func ask(perform func() error) (answer func() string) {
	result := make(chan error, 1)
	go func() { result <- perform() }()
	return func() string {
		synctest.Wait()
		select {
		case err := <-result:
			return fmt.Sprint(err)
		default:
			return "waiting"
		}
	}
}

func (f *fake) exec() error {
	_, err := f.Exec(monitorapi.Request{Operation: monitorapi.Exec})
	return err
}

func (f *fake) pause() error { return f.Change(monitorapi.Request{Operation: monitorapi.Pause}) }

func (f *fake) lastEntry() record.Entry {
	synctest.Wait()
	return f.entries[len(f.entries)-1]
}

var budgets = map[string]record.Verdict{"wall_time": record.Timeout, "cpu_time": record.CPUExceeded}

func TestABudgetKillsOnTimeWhileTheLogIsStalled(t *testing.T) {
	for key, verdict := range budgets {
		withFake(t, "limits."+key+" = '3s'", func(t *testing.T, f *fake) {
			stall(f.log)
			// A denial and a step are both waiting for the log when the budget runs out.
			go f.state.Apply(func(state *assess.State) { state.RefusedFork(f.host.Now()) })
			synctest.Wait()
			exec := ask(f.exec)
			time.Sleep(time.Minute)
			equal(t, key+": what has happened", f.take("findings"), "reason KILLED")
			equal(t, key+": the kill's moment", f.killedAt.Truncate(5*time.Millisecond), 3*time.Second)
			equal(t, "the exec", exec(), "waiting")

			resume(f.log)
			equal(t, "the entries", f.take("indicator"), "denial kill end")
			equal(t, "the exec", exec(), monitorapi.ErrUnknownContainer.Error())
			equal(t, "the verdict", f.lastEntry().Report.Verdict, verdict)
		})
	}
}

func TestABudgetKillsOnTimeWhileTheKeeperIsStalled(t *testing.T) {
	for key := range budgets {
		withFake(t, "limits."+key+" = '3s'", func(t *testing.T, f *fake) {
			stall(f.keeper)
			exec := ask(f.exec)
			time.Sleep(time.Minute)
			equal(t, key+": what has happened", f.take(), "exec KILLED kill end")
			equal(t, key+": the kill's moment", f.killedAt.Truncate(5*time.Millisecond), 3*time.Second+live.SaveTimeout)
			equal(t, "the exec", exec(), "waiting")
		})
	}
}

func TestTheReasonIsSavedBeforeTheKillAndTheKillRecordedBeforeTheEnd(t *testing.T) {
	withFake(t, "limits.wall_time = '3s'", func(t *testing.T, f *fake) {
		<-f.ended
		equal(t, "what has happened", f.take(), "reason KILLED kill end")
		equal(t, "its stderr", f.stderr, "hardened: killed (timeout): "+f.lastEntry().Report.Reason)
	})
}

func TestAFatalCallWaitsForNothing(t *testing.T) {
	withFake(t, "", func(t *testing.T, f *fake) {
		stall(f.log)
		stall(f.keeper)
		f.locked(func() { f.seen.FatalCall = "iopl" })
		go f.refresh()
		equal(t, "what has happened", f.take(), "KILLED")
		time.Sleep(live.SaveTimeout)
	})
}

func TestAFatalCallIsAnnouncedOnceAndBeforeInitHasEnded(t *testing.T) {
	withFake(t, "", func(t *testing.T, f *fake) {
		f.locked(func() { f.seen = assess.Observation{FatalCall: "iopl", ExitedAt: bootedAt} }) // so no kill ends it
		f.refresh()
		notice := f.stderr
		equal(t, "it names the call", strings.Contains(notice, "called iopl"), true)
		close(f.exited)
		<-f.ended
		equal(t, "its stderr at the end", f.stderr, notice)
	})
}

func TestAStoppingMonitorKillsEveryContainerWhileTheLogIsStalled(t *testing.T) {
	withFake(t, "", func(t *testing.T, f *fake) {
		other := newFake()
		other.start(t, f.node, "other", f.spec.Profile)
		stall(f.log)
		go f.node.Abandon()
		equal(t, "what has happened", f.take("reason", "start")+", "+other.take("reason"), "KILLED, KILLED")
		resume(f.log)
		equal(t, "the endings", f.take("kill"), "end end")
		equal(t, "the verdict", f.lastEntry().Report.Verdict, record.MonitorLost)
	})
}

func TestAKillThatFailsIsRecordedAndTriedAgain(t *testing.T) {
	withFake(t, "limits.wall_time = '3s'", func(t *testing.T, f *fake) {
		f.locked(func() { f.killErr = errors.New("no luck") })
		<-f.ended
		equal(t, "what has happened", f.take("reason", "KILLED"), "kill kill end")
		equal(t, "the first says so", strings.HasSuffix(f.entries[1].Note, "the kill failed: no luck"), true)
	})
}

func TestAStepIsOnRecordAndSavedBeforeItIsAcknowledged(t *testing.T) {
	withFake(t, "", func(t *testing.T, f *fake) {
		stall(f.log)
		stall(f.keeper)
		pause := ask(f.pause)
		equal(t, "with nothing written", pause(), "waiting")
		equal(t, "its report meanwhile", f.node.Reports("")[0].Reason, "still running")
		resume(f.log)
		equal(t, "with nothing saved", pause(), "waiting")
		resume(f.keeper)
		equal(t, "at last", pause(), "<nil>")
		equal(t, "what has happened", f.take(), "pause progress")
		equal(t, "its report", f.node.Reports("")[0].Reason, "paused")
	})
}

func TestAStepThatIsNotOnRecordChangesNothing(t *testing.T) {
	withFake(t, "", func(t *testing.T, f *fake) {
		f.logErr = errors.New("no space")
		equal(t, "the exec", f.exec(), f.logErr)
		equal(t, "execs used", f.node.Reports("")[0].Usage.Execs, 0)
	})
}

func TestExecsThatWaitTogetherCannotOverrunTheirBudget(t *testing.T) {
	withFake(t, "limits.execs = 1", func(t *testing.T, f *fake) {
		stall(f.log)
		first := ask(f.exec)
		synctest.Wait()
		second := ask(f.exec)
		synctest.Wait()
		resume(f.log)
		equal(t, "the first", first(), "<nil>")
		equal(t, "the second is refused", strings.Contains(second(), "limits.execs is 1"), true)
	})
}

func TestAnUpdateChangesTheBudgetThatIsEnforced(t *testing.T) {
	withFake(t, "limits.wall_time = '1h'", func(t *testing.T, f *fake) {
		limits := f.state.Limits()
		limits.WallMS = 200
		equal(t, "the update", f.Change(monitorapi.Request{Operation: monitorapi.Update, Limits: &limits}), nil)
		<-f.ended
		equal(t, "the kill's moment", f.killedAt, 201*time.Millisecond)
	})
}

func TestAnEndedContainerIsListedOrOnRecord(t *testing.T) {
	withFake(t, "", func(t *testing.T, f *fake) {
		stall(f.log)
		f.locked(func() { f.exit(0) })
		synctest.Wait()
		list := ask(func() error { return fmt.Errorf("%d reports", len(f.node.Reports(""))) })
		end := ask(func() error { return f.node.AwaitEnd(monitorapi.Request{Token: f.token}) })
		equal(t, "before its end is written", list()+", "+end(), "waiting, waiting")
		resume(f.log)
		equal(t, "afterwards", list()+", "+end(), "0 reports, <nil>")
		equal(t, "its verdict", f.lastEntry().Report.Verdict, record.Exited)
		equal(t, "the node still has it", f.node.Find(f.token) != nil, false)
	})
}

func TestTheQueueOfEntriesHoldsAtItsEdgePastItAndFreed(t *testing.T) {
	const bound = 4096
	for offered, leftOut := range map[int]string{bound: "", bound + 1: "1"} {
		withFake(t, "", func(t *testing.T, f *fake) {
			for range 2 {
				stall(f.log)
				for range offered {
					f.state.Record(record.Entry{Event: record.EventEgress})
				}
				resume(f.log)
				equal(t, "entries that waited", strings.Count(f.take(), "egress"), bound)
				equal(t, "the next step", f.pause(), nil)
				count, _, _ := strings.Cut(f.lastEntry().Note, " ")
				equal(t, "entries that it says are left out", count, leftOut)
			}
		})
	}
}

func TestAFloodKeepsNoKillOrEndingOffTheRecord(t *testing.T) {
	withFake(t, "", func(t *testing.T, f *fake) {
		const flood, bound = 10_000, 4096
		stall(f.log)
		stall(f.keeper)
		for range flood {
			f.state.Record(record.Entry{Event: record.EventEgress})
			f.state.Decide(func(state *assess.State) { state.Reserve(1) })
		}
		go f.abort("a test")
		time.Sleep(time.Second)
		resume(f.log)
		resume(f.keeper)
		history := f.take()
		equal(t, "saves that waited", strings.Count(history, "progress")+strings.Count(history, "reason"), 2)
		equal(t, "the kill is on record", f.entries[len(f.entries)-2].Event, record.EventKill)
		equal(t, "the end counts the rest", strings.Fields(f.lastEntry().Note)[0], fmt.Sprint(flood-bound))
	})
}

func TestRoutineEntriesAreRateLimited(t *testing.T) {
	withFake(t, "", func(t *testing.T, f *fake) {
		request := monitorapi.Request{Operation: monitorapi.RefuseUpdate, Token: f.token, Refusal: new(policy.Refusal)}
		for range 1005 {
			equal(t, "a refusal", f.node.RecordRefusal(request), nil)
		}
		equal(t, "entries", strings.Count(f.take(), "refusal"), 1000)
		time.Sleep(time.Minute)
		equal(t, "a later one", f.node.RecordRefusal(request), nil)
		equal(t, "it counts the rest", strings.Contains(f.lastEntry().Note, "5 routine entries"), true)
	})
}
