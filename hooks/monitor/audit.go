package monitor

import (
	"context"
	"hardened/hooks/internal/audit"
	"hardened/hooks/record"
	"hardened/internal/layout"
	"hardened/internal/node/enginenames"
	"time"

	"github.com/sirupsen/logrus"
)

// maintainAudit has the log follow the config's [audit] table, and indexes its files.
// It must come before the first entry, which could otherwise retire files that the config keeps.
func (m *monitor) maintainAudit(config *settings) (stop func()) {
	for _, store := range enginenames.Usual {
		store.Remember(layout.RecordsDir) // for containers that an earlier release created
	}
	failure := complaint{tell: m.complain}
	follow := func() {
		_, retention := config.load()
		failure.about("old files of the audit log are not retired", m.audit.SetRetention(retention))
	}
	follow()
	indexer := audit.Indexer{Dir: layout.RecordsDir}
	return inBackground(func(ctx context.Context) {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(settingsInterval):
			}
			follow()
			if err := indexer.CatchUp(ctx); err != nil {
				logrus.Warnf("index the audit log: %v", err)
			}
		}
	})
}

// underLastName gives an end the name that the engine has for the container by then, which it may soon forget.
func underLastName(end record.Entry) record.Entry {
	if end.Container.Pod != "" || end.Container.Name == "" {
		return end
	}
	if name := enginenames.Known(layout.RecordsDir).Name(end.Container.ID); name != "" {
		container, report := *end.Container, *end.Report
		container.Name, report.Name = name, name
		end.Container, end.Report = &container, &report
	}
	return end
}
