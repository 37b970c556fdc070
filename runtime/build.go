package runtime

import (
	"hardened/runtime/internal/idmap"

	"github.com/sirupsen/logrus"
)

// endBuildStep is for a step whose output has all been passed on. It returns once the step's end is on record.
func (c *Container) endBuildStep(options CreateOptions) {
	// BuildKit unmounts the root before it deletes the container.
	if root := c.saved.MappedRoot; root != "" {
		if err := idmap.Restore(root, c.dir); err != nil {
			logrus.Warn(err)
		}
	}
	if err := c.AwaitVerdict(); err != nil {
		logrus.Warn(err)
	}
	if options.AfterStep != nil {
		options.AfterStep(c.saved.Terms.Task.Output.Filter)
	}
}
