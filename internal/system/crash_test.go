package system

import (
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
)

func TestKillsUnderLoadLoseNoAcknowledgedEvent(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.dawdle()
	g := s.serveShop(api.EndpointChange{})
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		stop := s.traffic(g)
		s.awaitAcks(1 + random.IntN(200))
		time.Sleep(time.Duration(random.Int64N(int64(10 * time.Millisecond))))
		g.Kill()
		stop()
		g = s.serve()
	}
	s.expectNothingLost(g)

	// Some of these were committed but not answered. Each must end up stored once.
	s.retryUnacked(g)
	s.expectNothingLost(g)
}

func TestSIGTERMUnderLoadLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.dawdle()
	g := s.serveShop(api.EndpointChange{})
	for range 3 {
		stop := s.traffic(g)
		s.awaitAcks(200)
		check(t, g.Stop())
		stop()
		g = s.serve()
	}
	s.retryUnacked(g)
	s.expectExactlyOnce(g)
}

func TestSIGTERMWaitsForTheAttemptInFlight(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	g := s.serveShop(api.EndpointChange{})
	release := s.hold()
	s.awaitArrival(s.send(g, 1).ID)

	stopped := make(chan error, 1)
	go func() { stopped <- g.Stop() }()
	await(t, "the gateway to stop being ready", func() bool { return statusOf(t, g.URL+"/readyz") != http.StatusOK })
	release()
	check(t, <-stopped)

	s.expectExactlyOnce(s.serve())
}

func TestSecondProcessOnAFolderIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first := s.serveShop(api.EndpointChange{})

	s.expectRefusedStart(s.Config, s.Dir, "in use by another payhook process")

	s.send(first, 1)
	s.expectExactlyOnce(first)
}
