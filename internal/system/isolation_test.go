package system

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"terraform-provider-payhook/internal/api"
)

func TestHangingEndpointsDelayNoOther(t *testing.T) {
	t.Parallel()
	t.Run("never answered", func(t *testing.T) { testHangingEndpoints(t, false, 150<<20) })
	// Each of these is trusted with all of its max_in_flight, so 3,200 connections hang.
	t.Run("healthy until now", func(t *testing.T) { testHangingEndpoints(t, true, 400<<20) })
}

func testHangingEndpoints(t *testing.T, answeredBefore bool, memoryLimit int64) {
	const hanging, events = 200, 500
	s := newSite(t)
	g := s.serveShop(api.EndpointChange{})
	for n := range hanging {
		_, err := g.AddEndpoint(t.Context(), s.source.ID, fmt.Sprint("hanging-", n), api.EndpointChange{})
		check(t, err)
	}
	if answeredBefore {
		s.send(g, 1)
		s.drain(g)
	}

	var hung sync.Map
	var reached, gaveUp atomic.Int64
	s.replyWith(func(_ http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/hanging") {
			if _, again := hung.LoadOrStore(r.URL.Path, true); !again {
				reached.Add(1)
			}
			<-r.Context().Done()
			gaveUp.Add(1)
		}
	})
	s.send(g, events)
	await(t, "every hanging endpoint to hold an attempt", func() bool { return reached.Load() == hanging })

	// Were they to use up something shared, no event could arrive before one of their attempts timed out.
	await(t, "an event to arrive while no hanging attempt ends", func() bool {
		before, e := gaveUp.Load(), s.send(g, 1)
		await(t, "the event to reach the healthy endpoint", func() bool {
			return slices.ContainsFunc(s.arrivalsOf(e.ID), func(a arrival) bool { return a.path == "/orders" })
		})
		return gaveUp.Load() == before
	})

	totals, err := g.Totals(t.Context())
	check(t, err)
	if totals.Pending < hanging*events {
		t.Errorf("%d messages wait, want at least %d", totals.Pending, hanging*events)
	}
	peak, err := g.PeakMemory()
	if errors.Is(err, errors.ErrUnsupported) {
		return
	}
	check(t, err)
	if t.Logf("peak memory: %d MiB", peak>>20); peak > memoryLimit {
		t.Errorf("the gateway used more than %d MiB", memoryLimit>>20)
	}
}
