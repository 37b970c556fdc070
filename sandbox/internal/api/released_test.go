package api

import (
	"fmt"
	"hardened/internal/released"
	"slices"
	"testing"
)

// Other tests hold the service to its description.
func TestReleasedRoutesWithTheirParametersAndStatuses(t *testing.T) {
	var lines []string
	for path, item := range loadDescription(t).Paths.Map() {
		for method, operation := range item.Operations() {
			route := method + " " + path
			for _, parameter := range slices.Concat(item.Parameters, operation.Parameters) {
				lines = append(lines, fmt.Sprintf("%s takes %s in the %s", route, parameter.Value.Name, parameter.Value.In))
			}
			for status := range operation.Responses.Map() {
				lines = append(lines, route+" answers "+status)
			}
		}
	}
	released.Check(t, "openapi", lines)
}
