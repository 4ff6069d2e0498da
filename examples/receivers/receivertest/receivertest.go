// Package receivertest runs an example receiver behind a real gateway.
package receivertest

import (
	"net/http"
	"strconv"
	"testing"

	"terraform-provider-payhook/examples/receivers/inbox"
	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
)

// Receiver is an example's own part.
type Receiver struct {
	Platform *platform.Platform
	Accept   func(secret string) func(http.Header, []byte) (string, bool)
	Handle   func(body []byte) error
}

// Check sends bodies, each delivered twice, and checks that the receiver handles
// want of them, once each, and refuses what another secret signed.
func Check(t *testing.T, r Receiver, want int, bodies ...string) {
	t.Helper()
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	g, in := gatewaytest.New(t), inbox.Inbox(t.TempDir())
	source := g.Source(r.Platform, "shop")
	right, wrong := source.Endpoint("right", "https://pay.example.com/"), source.Endpoint("wrong", "https://pay.example.com/", gatewaytest.OneAttempt)
	server, err := g.CA.Serve(in.Handler(r.Accept(g.Secret(right.ID))), "pay.example.com")
	must(nil, err)
	g.Route("pay.example.com", server)
	handled := 0
	drain := func() {
		g.Settle()
		must(nil, in.Drain(func(body []byte) error {
			handled++
			return r.Handle(body)
		}))
	}

	for i, body := range bodies {
		must(source.Post(t.Context(), strconv.Itoa(i), []byte(body)))
	}
	drain()
	for _, m := range g.Messages(right.ID, "") {
		must(g.Client.ResendMessage(t.Context(), m.ID, api.SingleResend{Force: true}))
	}
	drain()
	if delivered := len(g.Messages(right.ID, api.Delivered)); handled != want || delivered != len(bodies) {
		t.Errorf("%d handled and %d delivered, want %d and %d", handled, delivered, want, len(bodies))
	}
	if refused := g.Messages(wrong.ID, api.Failed); len(refused) != len(bodies) || refused[0].LastStatusCode != http.StatusUnauthorized {
		t.Errorf("under another secret: %+v", refused)
	}
}
