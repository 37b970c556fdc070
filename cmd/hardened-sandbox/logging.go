package main

import (
	"io"

	"github.com/containerd/log"
	"github.com/sirupsen/logrus"
)

// containerd's packages warn of features that we do not use, such as fs-verity,
// on the stderr that the sandboxed program shares.
func init() {
	silent := logrus.New()
	silent.SetOutput(io.Discard)
	log.L = logrus.NewEntry(silent)
}
