package main

import (
	"strings"
	"testing"

	"github.com/containerd/containerd/v2/plugins/content/local"
	"github.com/sirupsen/logrus"
)

// The store warns wherever the filesystem has no fs-verity.
func TestOpeningAnImageStorePrintsNothing(t *testing.T) {
	var printed strings.Builder
	defer logrus.SetOutput(logrus.StandardLogger().Out)
	logrus.SetOutput(&printed)
	if _, err := local.NewStore(t.TempDir()); err != nil || printed.Len() > 0 {
		t.Errorf("got %v, and printed %q", err, &printed)
	}
}
