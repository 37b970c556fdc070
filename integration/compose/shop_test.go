//go:build lane

package compose

import (
	"fmt"
	"hardened/hooks/record"
	"hardened/integration/internal/check"
	"hardened/integration/internal/rig"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	orders  = 10_000
	clients = 8
)

var services = []string{"db", "cache", "app", "web"}

func TestShopUnderRunc(t *testing.T) {
	s := up(t, "control", "compose.yaml:runc.yaml")
	trade(t, s)
	check.Contains(t, check.Must(send(http.MethodGet, "/known"))(t), `"API_TOKEN":"`+key, "you sent Bearer "+key)
}

func TestShopUnderHardened(t *testing.T) {
	s := up(t, "shop", "compose.yaml")
	trade(t, s)

	known := check.Must(send(http.MethodGet, "/known"))(t)
	check.Contains(t, known, `"API_TOKEN":"`, "you sent Bearer ***")
	if strings.Contains(known+s.inspect(t, "app", "{{json .}}"), key) {
		t.Error("the application or its engine knows the key")
	}

	for _, service := range services {
		report := check.Verdict(t, s.container(service), record.Running)
		t.Logf("%s: profile %s, peak memory %d MiB", service, report.Profile, report.Usage.MemoryPeakBytes>>20)
	}
	check.OK(t, s.compose("stop", "--timeout", fmt.Sprint(rig.Patience().Seconds())))
	for _, service := range services {
		check.Equal(t, service, check.Verdict(t, s.container(service), record.Exited).Reason, "exited with code 0")
	}
	// A report tells only of the time since a restart. The log tells of all.
	check.Prints(t, rig.Run(rig.Hardened, "audit", "--event", "denial,indicator,kill,refusal"), "")
	ends := check.OK(t, rig.Run(rig.Hardened, "audit", "--event", "end", "--json"))
	check.Equal(t, "clean ends", strings.Count(ends, `"exited with code 0"`), 2*len(services))
}

// trade places the orders in equal batches, restarts a service between each two, and checks what was stored.
func trade(t *testing.T, s stack) {
	t.Helper()
	api.quoted.Store(0)
	api.refused.Store(0)
	batch := orders / (len(services) + 1)
	placed := place(t, 0, batch)
	for i, service := range services {
		s.restart(t, service)
		placed += place(t, (i+1)*batch, batch)
	}
	check.Equal(t, "right answers", placed, orders)
	check.Equal(t, "prices quoted", api.quoted.Load(), orders)
	check.Equal(t, "keys refused", api.refused.Load(), 0)

	revenue := 0
	for order := range orders {
		revenue += price(order)
	}
	rows := s.compose("exec", "-T", "db", "psql", "--host", "/tmp", "--username", "shop", "--tuples-only", "--no-align",
		"--command", "select count(*), sum(price) from orders", "postgres")
	check.Prints(t, rows, fmt.Sprintf("%d|%d", orders, revenue))
	check.Prints(t, s.compose("exec", "-T", "cache", "redis-cli", "get", "revenue"), strconv.Itoa(revenue))
}

// place has several clients place each order once, and counts the right answers. A client stops at an error.
func place(t *testing.T, first, count int) int {
	t.Helper()
	start := time.Now()
	var right atomic.Int64
	var group sync.WaitGroup
	for client := range clients {
		group.Go(func() {
			for order := first + client*count/clients; order < first+(client+1)*count/clients; order++ {
				answer, err := send(http.MethodPost, "/orders/"+strconv.Itoa(order))
				if err != nil || answer != fmt.Sprintf(`{"order":%d,"price":%d}`, order, price(order)) {
					t.Errorf("order %d: answer %q, error %v", order, answer, err)
					return
				}
				right.Add(1)
			}
		})
	}
	group.Wait()
	t.Logf("%d of %d orders in %v", right.Load(), count, time.Since(start).Round(time.Second))
	return int(right.Load())
}
