package integration

import (
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"reflect"
	"runtime"
	"strings"
	"testing"
)

// underGvisor runs tests once more, on a node whose every profile has isolation = "gvisor".
func underGvisor(t *testing.T, tests ...func(*testing.T)) {
	check.OK(t, docker(t, "version"))
	check.UnderGvisor(t)
	if rig.IsUnderWorkspace {
		check.Fails(t, dockerRun(t, "hardened", "", "true"), `refused user_namespace = "private" under isolation = "gvisor"`)
		return
	}
	for _, test := range tests {
		_, name, _ := strings.Cut(runtime.FuncForPC(reflect.ValueOf(test).Pointer()).Name(), ".Test")
		t.Run(name, test)
	}
}

func TestDockersFloorHoldsUnderGvisor(t *testing.T) {
	underGvisor(t,
		TestDockerCannotSwitchTheFloorOff, TestDockerRequestsAreRefusedByName, TestDockerExecAndUpdateStayUnderTheFloor,
		TestDockerEgressIsDenied, TestDockersResolverCannotBeReachedByABackDoor, TestDockerContainerReachesItsOwnAddresses,
		TestDockerStoriesAreToldAfterRemoval, TestDockerRuntimeNameChoosesAProfile,
		TestDockerPeersAreAllowedByOneEntry)
}
