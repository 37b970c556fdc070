package access

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sirupsen/logrus"
)

func TestACopyOfAKnownTokenShutsItsHolderOutWithAWarning(t *testing.T) {
	var log strings.Builder
	logrus.SetOutput(&log)
	defer logrus.SetOutput(os.Stderr)
	dir := t.TempDir()
	must(t, put(dir+"/alice", "hers"), put(dir+"/bob", "his"))
	expect := follow(t, TokenPlaces{SubmitterDirs: []string{dir}})
	expect("his", bob)
	must(t, put(dir+"/bob.bak", "his"))
	time.Sleep(2 * tokenCheckInterval)
	expect("his", Caller{})
	expect("hers", alice)
	if strings.Count(log.String(), "bob.bak has the same token as bob, so neither is admitted") != 1 {
		t.Errorf("the log has %q", log.String())
	}
	must(t, os.Remove(dir+"/bob.bak"))
	expect("his", bob)
}
