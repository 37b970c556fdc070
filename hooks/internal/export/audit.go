package export

import (
	"context"
	"hardened/hooks/internal/audit"
	"hardened/internal/layout"
	"hardened/internal/node/enginenames"
	"time"

	"github.com/sirupsen/logrus"
)

// maintainAudit has the log follow the config's [audit] table, and indexes its files.
func maintainAudit(log *audit.Log, config *settings, warn func(string)) (stop func()) {
	for _, store := range enginenames.Usual {
		store.Remember(layout.RecordsDir) // for containers that an earlier release created
	}
	failure := warning{warn: warn}
	follow := func() {
		_, retention := config.load()
		failure.about("old files of the audit log are not retired", log.SetRetention(retention))
	}
	follow()
	indexer := audit.Indexer{Dir: layout.RecordsDir}
	return inBackground(func(ctx context.Context) {
		for awaitInterval(ctx) {
			follow()
			if err := indexer.CatchUp(ctx); err != nil {
				logrus.Warnf("index the audit log: %v", err)
			}
		}
	})
}

// awaitInterval waits until the settings are due to be read again. It returns false if the context ends first.
func awaitInterval(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(settingsInterval):
		return true
	}
}
