package system

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/system/rig"
)

// fillDisk makes every write by the gateway past the first room bytes of a file
// fail in the kernel, until free is called. It needs no privilege.
func fillDisk(t *testing.T, g *rig.Gateway, room uint64) (free func()) {
	t.Helper()
	var before unix.Rlimit
	check(t, unix.Prlimit(g.PID(), unix.RLIMIT_FSIZE, nil, &before))
	check(t, unix.Prlimit(g.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: room, Max: before.Max}, nil))
	return func() { check(t, unix.Prlimit(g.PID(), unix.RLIMIT_FSIZE, &before, nil)) }
}

// awaitRefusals waits until n more events get no 2xx.
func (s *site) awaitRefusals(n int) {
	s.t.Helper()
	_, before := s.counts()
	await(s.t, "events to be refused", func() bool {
		_, unacked := s.counts()
		return unacked >= before+n
	})
}

func TestStoreThatCannotWriteRefusesAndRecovers(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	g := s.serveShop(api.EndpointChange{MaxInFlight: new(1)})
	// For an endpoint that has answered, the gateway keeps some messages ready in memory.
	s.send(g, 1)
	s.drain(g)
	release := s.hold()
	s.awaitArrival(s.send(g, 1).ID)
	s.send(g, 20)

	free := fillDisk(t, g, 0)
	expectRefusal := func() {
		t.Helper()
		if status := s.offer(g, s.newEvent()); status != http.StatusServiceUnavailable {
			t.Fatalf("ingest answered %d, want 503", status)
		}
		if status := statusOf(t, g.URL+"/readyz"); status != http.StatusServiceUnavailable {
			t.Fatalf("/readyz answered %d, want 503", status)
		}
	}
	expectRefusal()
	started := len(s.arrivals())
	// The endpoint now has room for an attempt, and 20 messages that are due.
	release()
	for range 20 {
		time.Sleep(100 * time.Millisecond)
		expectRefusal()
	}
	if more := len(s.arrivals()) - started; more > 0 {
		t.Errorf("%d attempts started while the store could not write", more)
	}
	if status := statusOf(t, g.URL+"/healthz"); status != http.StatusOK {
		t.Errorf("/healthz answered %d, want 200: a restart would not help", status)
	}
	if _, err := g.API.RetryNow(t.Context(), s.orders.ID); !errors.Is(err, api.ErrUnavailable) {
		t.Errorf("a change through /v1 gave %v, want %v", err, api.ErrUnavailable)
	}

	free()
	awaitReady(t, g)
	s.retryUnacked(g)
	s.expectExactlyOnce(g)
}

func TestDiskFillingUnderLoadLosesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.dawdle()
	g := s.serveShop(api.EndpointChange{})
	stop := s.traffic(g)

	// The write that reaches this limit is cut off in its middle.
	free := fillDisk(t, g, 3<<20+1234)
	s.awaitRefusals(50)
	free()
	s.awaitAcks(200)

	fillDisk(t, g, 0)
	s.awaitRefusals(50)
	g.Kill()
	stop()

	s.expectNothingLost(s.serve())
}
