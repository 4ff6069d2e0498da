package gateway_test

import (
	"net/http"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
)

// during sends an event, and runs change while the receiver holds its request, which it then answers with status.
func (s *shop) during(status int, change func()) {
	changed := make(chan struct{})
	s.receiver.Handle(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-changed:
		case <-r.Context().Done():
		}
		w.WriteHeader(status)
	})
	s.source.Send()
	gatewaytest.Eventually(s.t, "the attempt", func() bool { return s.requests() == 1 })
	change()
	close(changed)
	s.Settle()
}

func TestWhatArrivesWhileItsEndpointIsDeletedCountsAsReceived(t *testing.T) {
	s := newShop(t, platform.Bank)
	s.during(http.StatusOK, func() { equal(t, "delete", s.Client.DeleteEndpoint(t.Context(), s.endpoint.ID, true), nil) })
	equal(t, "status", s.latest().Status, api.Delivered)
	equal(t, "attempts in the log", len(s.latest().AttemptLog), 1)
	equal(t, "unrouted", s.sourceHealth().Unrouted, 0)
	equal(t, "missed", s.source.Endpoint("orders", s.receiver.URL).Missed, nil)
}

func TestWhatArrivesWhileItIsDismissedIsNotReplayed(t *testing.T) {
	s := newShop(t, platform.Bank)
	s.during(http.StatusOK, func() { must(s.Client.DismissMessage(t.Context(), s.latest().ID)) })
	equal(t, "replayed", s.replay(s.endpoint.ID, time.Unix(1, 0)), 0)
	equal(t, "requests", s.requests(), 1)
}

func TestWhatFailsWhileItIsDismissedStaysCancelled(t *testing.T) {
	s := newShop(t, platform.Bank)
	s.during(http.StatusBadGateway, func() { must(s.Client.DismissMessage(t.Context(), s.latest().ID)) })
	equal(t, "status", s.latest().Status, api.Cancelled)
}

func TestWhatFailsAtTheOldURLFollowsTheNewOneAtOnce(t *testing.T) {
	s := newShop(t, platform.Bank, schedule(day))
	moved := s.Receiver()
	s.during(http.StatusBadGateway, func() { s.change(movedTo(moved.URL)) })
	equal(t, "delivered there", len(moved.Accepted()), 1)
}
