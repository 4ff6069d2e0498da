package gateway_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
)

// wait is the time from the end of a message's last attempt to its next.
func wait(m api.MessageDetail) time.Duration {
	last := m.AttemptLog[len(m.AttemptLog)-1]
	return m.NextAttemptAt.Sub(last.At) - time.Duration(last.DurationMS)*time.Millisecond
}

const rounding = 2 * time.Millisecond

func TestThePlatformsScheduleRunsToItsEnd(t *testing.T) {
	const m, h = time.Minute, time.Hour
	waits := map[*platform.Platform][]time.Duration{
		platform.Bank:   {5 * time.Second, 5 * m, 30 * m, 2 * h, 5 * h, 10 * h, 14 * h, 20 * h, 24 * h},
		platform.Bitsby: {5 * m, 15 * m, 30 * m, h, 3 * h, 6 * h, 12 * h, 24 * h},
	}
	for result, url := range map[string]string{"403 Forbidden": "", "name not resolved": "https://nowhere.example.com/"} {
		t.Run(result, func(t *testing.T) {
			onEach(t, func(t *testing.T, p *platform.Platform) {
				s := newShop(t, p)
				if s.receiver.Answer(http.StatusForbidden); url != "" {
					s.change(movedTo(url))
				}
				message := s.deliver()
				for message.Status == api.Pending {
					want, jitter := waits[p][message.Attempts-1], time.Duration(0)
					if p == platform.Bank && want >= 5*m {
						jitter = want / 5
					}
					between(t, fmt.Sprint("the wait after attempt ", message.Attempts), wait(message), want-jitter-rounding, want+jitter+rounding)
					if want > m {
						s.after(message.NextAttemptAt.Sub(s.Now()) - m)
						equal(t, "attempts a minute early", s.latest().Attempts, message.Attempts)
					}
					s.after(message.NextAttemptAt.Sub(s.Now()))
					message = s.latest()
				}
				s.after(3 * day)
				equal(t, "status", message.Status, api.Failed)
				equal(t, "attempts", len(s.latest().AttemptLog), len(waits[p])+1)
				holds(t, "result", message.LastResult, result)

				must(s.Client.ResendMessage(t.Context(), message.ID, api.SingleResend{}))
				s.Settle()
				s.after(3 * day)
				equal(t, "status after a resend", s.latest().Status, api.Failed)
				equal(t, "attempts after a resend", s.latest().Attempts, len(waits[p])+2)
			})
		})
	}
}

func TestBankRetriesAreSpreadAtRandom(t *testing.T) {
	s := newShop(t, platform.Bank, schedule(time.Hour))
	s.source.Fail(s.receiver, 100)
	var waits []time.Duration
	for _, m := range s.Messages(s.endpoint.ID, api.Pending) {
		waits = append(waits, wait(s.message(m.ID)))
	}
	between(t, "the shortest", slices.Min(waits), 48*time.Minute-rounding, 54*time.Minute)
	between(t, "the longest", slices.Max(waits), 66*time.Minute, 72*time.Minute+rounding)
}

func TestARetryIsSignedAfreshUnderTheSameID(t *testing.T) {
	onEach(t, func(t *testing.T, p *platform.Platform) {
		s := newShop(t, p, schedule(5*day))
		s.receiver.Hold(p, s.Secret(s.endpoint.ID)) // it refuses a stale timestamp
		event := s.source.Fail(s.receiver, 1)[0]
		s.receiver.Answer(http.StatusNoContent)
		s.after(7 * day)
		equal(t, "status", s.latest().Status, api.Delivered)
		equal(t, "webhook-id", s.receiver.Accepted()[0].WebhookID(), event.WebhookID)
	})
}

func TestARetryComesByItself(t *testing.T) {
	s := newShop(t, platform.Bank, schedule(200*time.Millisecond, 200*time.Millisecond))
	s.receiver.Answer(http.StatusBadGateway)
	s.source.Send()
	gatewaytest.Eventually(t, "three attempts", func() bool { return s.latest().Status == api.Failed })
	requests := s.receiver.Requests()
	equal(t, "attempts", len(requests), 3)
	between(t, "from first to last", requests[2].At.Sub(requests[0].At), 380*time.Millisecond, day)
}

func TestRetryAfterOnlyLengthensAWaitAndByAnHourAtMost(t *testing.T) {
	s := newShop(t, platform.Bitsby)
	for header, want := range map[string]time.Duration{"10": 5 * time.Minute, "1200": 20 * time.Minute, "999999999999": 65 * time.Minute, "soon": 5 * time.Minute} {
		s.receiver.Handle(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", header)
			w.WriteHeader(http.StatusTooManyRequests)
		})
		m := s.deliver()
		between(t, "Retry-After: "+header, wait(m), want-rounding, want+rounding)
		equal(t, "result", m.LastResult, "429 Too Many Requests")
	}
}

func TestARedirectFailsAndAReplysBodyIsNotKept(t *testing.T) {
	onEach(t, func(t *testing.T, p *platform.Platform) {
		s := newShop(t, p, oneAttempt)
		elsewhere := s.Receiver()
		for _, code := range []int{301, 302, 307, 308} {
			s.receiver.Handle(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Location", elsewhere.URL)
				w.WriteHeader(code)
				_, _ = fmt.Fprint(w, "private reply")
			})
			m := s.deliver()
			equal(t, "status", m.Status, api.Failed)
			equal(t, "code", m.LastStatusCode, code)
			equal(t, "the reply shows", strings.Contains(fmt.Sprint(m), "private"), false)
		}
		equal(t, "requests at the new address", len(elsewhere.Requests()), 0)
	})
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestAnAttemptEndsAtThePlatformsTimeouts(t *testing.T) {
	limits := map[*platform.Platform][2]time.Duration{platform.Bank: {15 * time.Second, 15 * time.Second}, platform.Bitsby: {5 * time.Second, 10 * time.Second}}
	t.Parallel()
	// One gateway for all four, so that they wait side by side.
	mute := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	defer mute.Close()
	g := gatewaytest.New(t, func(c *gateway.Config) { c.Egress.ConnectTo = []string{"mute.example.com=" + mute.Addr().String()} })
	slow, endpoints := g.Receiver(), map[*platform.Platform][2]api.Endpoint{}
	slow.Handle(hang)
	for p := range limits {
		source := g.Source(p, "shop")
		endpoints[p] = [2]api.Endpoint{source.Endpoint("mute", "https://mute.example.com/", oneAttempt), source.Endpoint("slow", slow.URL, oneAttempt)}
		source.Send()
	}
	g.Settle()
	for p, limit := range limits {
		for i, e := range endpoints[p] {
			attempt := must(g.Client.Message(t.Context(), g.Messages(e.ID, api.Failed)[0].ID)).AttemptLog[0]
			holds(t, p.Name+" "+e.Name, attempt.Result, "timed out")
			between(t, p.Name+" "+e.Name, time.Duration(attempt.DurationMS)*time.Millisecond, limit[i]-rounding, limit[i]+4900*time.Millisecond)
		}
	}
}

func TestConnectionsAreFreshUnlessReuseIsAskedFor(t *testing.T) {
	s := newShop(t, platform.Bank)
	connections := func() int {
		before, peers := s.requests(), map[string]bool{}
		for range 4 {
			s.deliver()
		}
		for _, r := range s.receiver.Requests()[before:] {
			peers[r.Peer] = true
		}
		return len(peers)
	}
	equal(t, "by default", connections(), 4)
	s.change(func(c *api.EndpointChange) { c.ReuseConnections = new(true) })
	equal(t, "with reuse_connections", connections(), 1)
}

// gate makes the receiver hold every request until the returned function is called.
func (s *shop) gate() (open func()) {
	opened, open := context.WithCancel(s.t.Context())
	s.receiver.Handle(func(http.ResponseWriter, *http.Request) { <-opened.Done() })
	return open
}

func TestMaxInFlightHoldsAndDelaysNoOtherEndpoint(t *testing.T) {
	s := newShop(t, platform.Bank, func(c *api.EndpointChange) { c.MaxInFlight = new(3) })
	healthy := s.Receiver()
	s.source.Endpoint("healthy", healthy.URL)
	open := s.gate()
	s.source.SendMany(50)
	gatewaytest.Eventually(t, "the healthy endpoint's messages", func() bool { return len(healthy.Requests()) == 50 && s.requests() >= 3 })
	equal(t, "requests in flight", s.requests(), 3)
	open()
	s.Settle()
	equal(t, "delivered", len(s.Messages(s.endpoint.ID, api.Delivered)), 50)
	equal(t, "requests", s.requests(), 50)
}

func TestANewEventOvertakesReleasedBacklog(t *testing.T) {
	s := newShop(t, platform.Bank, enabled(false), func(c *api.EndpointChange) { c.MaxInFlight = new(1) })
	s.source.SendMany(40)
	open := s.gate()
	s.change(enabled(true))
	gatewaytest.Eventually(t, "the first of the backlog", func() bool { return s.requests() == 1 })
	fresh := s.source.Send()
	open()
	s.Settle()
	place := slices.IndexFunc(s.receiver.Requests(), func(r gatewaytest.Request) bool { return r.WebhookID() == fresh.WebhookID })
	equal(t, "its place", place, 1)
	equal(t, "requests", s.requests(), 41)
}

func TestAnAddressIsCheckedWhenItIsDialled(t *testing.T) {
	var address atomic.Value
	var dialled atomic.Int64
	s := newShopWith(t, func(c *gateway.Config) {
		c.Egress.AllowNets = nil
		c.Egress.Resolve = func(context.Context, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr(fmt.Sprint(address.Load()))}, nil
		}
		c.Egress.Dial = func(context.Context, string, string) (net.Conn, error) {
			dialled.Add(1)
			return nil, net.ErrClosed
		}
	}, platform.Bank, oneAttempt)
	address.Store("93.184.216.34")
	s.deliver()
	equal(t, "dials of a public address", dialled.Load(), 1)
	for _, internal := range []string{"10.0.0.5", "::ffff:10.0.0.5", "::ffff:127.0.0.1", "fd00::1"} {
		address.Store(internal)
		result := s.deliver().LastResult
		holds(t, internal, result, "blocked")
		holds(t, internal, result, "--allow-net")
	}
	equal(t, "dials in all", dialled.Load(), 1)
}
