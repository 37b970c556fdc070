// Package runsc finds gVisor's program.
package runsc

import (
	"fmt"
	"os"
	"strings"
)

// Program is the name by which the table of isolations asks for it.
const Program = "runsc"

// places are where gVisor's own releases and Debian's package put it. PATH is the engine's, and chooses nothing.
var places = []string{"/usr/local/bin/runsc", "/usr/bin/runsc"}

// Remedy is for a node that lacks the program.
const Remedy = "install gVisor (apt install runsc)"

// Find returns the program's path.
func Find() (string, error) {
	for _, path := range places {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path, nil
		}
	}
	// Not the system's words: Docker would take them to be about the container's own program.
	return "", fmt.Errorf("runsc is neither %s", strings.Join(places, " nor "))
}
