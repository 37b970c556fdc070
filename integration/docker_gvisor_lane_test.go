//go:build lane

package integration

import "testing"

func TestDockerBehavesAsWithRuncUnderGvisor(t *testing.T) {
	underGvisor(t,
		TestDockerRunBehavesAsWithRunc, TestDockerReportsABadProgramAsWithRunc, TestDockerTerminalsAndStdinBehaveAsWithRunc,
		TestDockerPublishedPortsAnswer, TestDockerManagesARunningContainerAsWithRunc, TestWhyFollowsADockerContainerThroughItsLife,
		TestDockerRestartKeepsContainersAndTheirFloor)
}
