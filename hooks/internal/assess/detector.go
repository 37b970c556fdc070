package assess

import "fmt"

// detectorCause adds to the detector's reason the key that governs it.
func (s *State) detectorCause(reason string) cause {
	if !s.detector.KillsForPatterns() {
		return cause{reason, "no profile can permit it: a critical indicator always kills"}
	}
	patterns := s.Profile.Detection.Patterns
	return cause{
		fmt.Sprintf("%s; detection.patterns is %d", reason, patterns),
		fmt.Sprintf("to permit it, set patterns = %d under [profiles.%s.detection]", patterns+1, s.Profile.Name),
	}
}
