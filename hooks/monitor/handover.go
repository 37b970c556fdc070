package monitor

import (
	"context"
	"fmt"
	"hardened/hooks/internal/keeper"
	"hardened/hooks/internal/proc"
	"time"
)

// savedVersion changes when a monitor would misread what an earlier one left with the keeper.
const savedVersion = 1

func checkSavedVersion(saved keeper.Bucket) error {
	version := savedVersion
	saved.Take("version", &version)
	if version != savedVersion {
		return fmt.Errorf("the last monitor's state has version %d, and this release reads version %d",
			version, savedVersion)
	}
	saved.Put("version", savedVersion)
	return nil
}

// saveTime tells the next monitor when the gap began.
func saveTime(saved keeper.Bucket) { saved.Put("alive", proc.Now()) }

// heartbeat saves the time each second, and warns once if the keeper is lost.
func heartbeat(ctx context.Context, saved keeper.Bucket, lost <-chan struct{}, warn func(string)) {
	for ctx.Err() == nil {
		saveTime(saved)
		select {
		case <-lost:
			lost = nil
			warn("the keeper is gone, so the containers will be lost if this monitor dies before it has another")
		case <-time.After(time.Second - proc.Now()%time.Second):
		}
	}
}

func takeOverNote(saved keeper.Bucket, cause string, containers int) string {
	note := fmt.Sprintf("%s; this one took over %d containers", cause, containers)
	var aliveAt time.Duration
	if _, ok := saved.Take("alive", &aliveAt); ok {
		note += fmt.Sprintf(", after a gap of at most %v", (proc.Now() - aliveAt).Round(time.Millisecond))
	}
	return note
}
