package gateway_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
)

const day = 24 * time.Hour

// shop is a gateway with one source, and one endpoint that leads to a receiver.
type shop struct {
	*gatewaytest.Gateway
	t        *testing.T
	source   *gatewaytest.Source
	receiver *gatewaytest.Receiver
	endpoint api.Endpoint
}

type setting = func(*api.EndpointChange)

var oneAttempt = gatewaytest.OneAttempt

func newShop(t *testing.T, p *platform.Platform, settings ...setting) *shop {
	t.Helper()
	return newShopWith(t, gatewaytest.FastResends, p, settings...)
}

func newShopWith(t *testing.T, option func(*gateway.Config), p *platform.Platform, settings ...setting) *shop {
	t.Helper()
	t.Parallel()
	s := &shop{Gateway: gatewaytest.New(t, option), t: t}
	s.source, s.receiver = s.Source(p, "shop"), s.Receiver()
	s.endpoint = s.source.Endpoint("orders", s.receiver.URL, settings...)
	return s
}

// onEach runs a test for each platform.
func onEach(t *testing.T, test func(*testing.T, *platform.Platform)) {
	t.Helper()
	t.Parallel()
	for _, p := range platform.All() {
		t.Run(p.Name, func(t *testing.T) { test(t, p) })
	}
}

func schedule(waits ...time.Duration) setting {
	durations := make([]api.Duration, len(waits))
	for i, wait := range waits {
		durations[i] = api.Duration(wait)
	}
	return func(c *api.EndpointChange) { c.RetrySchedule = api.Set(durations) }
}

func takes(types ...string) setting {
	return func(c *api.EndpointChange) { c.EventTypes = api.Set(types) }
}
func enabled(on bool) setting    { return func(c *api.EndpointChange) { c.Enabled = &on } }
func movedTo(url string) setting { return func(c *api.EndpointChange) { c.URL = &url } }

// must returns a call's value. Its error ends the test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// errOf drops a call's value.
func errOf[T any](_ T, err error) error { return err }

func (s *shop) change(settings ...setting) api.Endpoint {
	var change api.EndpointChange
	for _, set := range settings {
		set(&change)
	}
	return must(s.Client.UpdateEndpoint(s.t.Context(), s.endpoint.ID, change))
}

// after moves the clock, and lets the gateway do all that is then due.
func (s *shop) after(d time.Duration) {
	s.t.Helper()
	s.Advance(d)
	s.Settle()
}

// deliver sends an event, and returns its message after all that is due.
func (s *shop) deliver() api.MessageDetail {
	s.t.Helper()
	s.source.Send()
	s.Settle()
	return s.latest()
}

func (s *shop) latest() api.MessageDetail { return s.message(s.Messages(s.endpoint.ID, "")[0].ID) }

func (s *shop) message(id string) api.MessageDetail { return must(s.Client.Message(s.t.Context(), id)) }

func (s *shop) current() api.Endpoint { return must(s.Client.Endpoint(s.t.Context(), s.endpoint.ID)) }

func (s *shop) sourceHealth() *api.SourceHealth {
	return must(s.Client.SourceWithHealth(s.t.Context(), s.source.ID)).Health
}

func (s *shop) post(webhookID, body string) int {
	return must(s.source.Post(s.t.Context(), webhookID, []byte(body)))
}

func (s *shop) requests() int { return len(s.receiver.Requests()) }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func holds(t *testing.T, what, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%s: %q lacks %q", what, text, part)
	}
}

func between(t *testing.T, what string, got, low, high time.Duration) {
	t.Helper()
	if got < low || got > high {
		t.Errorf("%s: got %v, want %v to %v", what, got, low, high)
	}
}

// refused checks the code of an error, and a part of its text.
func refused(t *testing.T, err error, code api.Code, says string) {
	t.Helper()
	if !errors.Is(err, code) || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v, want %s with %q", err, code, says)
	}
}
