//go:build lane

package gate

import (
	"hardened/integration/internal/check"
	"strings"
	"testing"
)

func TestEveryLimitCanBeReachedAtOnce(t *testing.T) {
	c := start(t, ruledHost())
	c.pauseTransfers(maxConnections, maxConnections, bulkSize, strings.Repeat("x", 63<<10))()
	c.hasNoDenial()
}

func TestTheLimitOnRequestsIsReachedAndFreed(t *testing.T) {
	c := start(t, ruledHost())
	finish := c.pauseTransfers(8, maxConnections, 0, "")
	client := c.client(2)
	check.Contains(t, fetch(client, "GET https://www.example/"), " 503 ")
	c.denial("more than 512 HTTP requests at once")
	finish()
	check.Contains(t, fetch(client, "GET https://www.example/"), " 200 ")
}
