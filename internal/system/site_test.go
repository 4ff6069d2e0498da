package system

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/system/rig"
	"terraform-provider-payhook/internal/tftest"
)

func TestMain(m *testing.M) {
	// Several tests spend most of a minute waiting for leases to end. A -parallel flag still wins.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// site is a merchant's installation, with the platform that sends to it and the receiver that it delivers to.
type site struct {
	t *testing.T
	rig.Config
	*receiver
	// platformKey is the site's own, so a gateway of another test that takes over a port refuses its events.
	platformKey platform.Key
	// source and orders are set by configure.
	source api.Source
	orders api.Endpoint

	mu sync.Mutex
	// acked holds the events that got a 2xx, and unacked the others.
	acked, unacked []rig.Event
	next           int
}

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{t: t, receiver: newReceiver(t), platformKey: platform.Bank.NewKey()}
	s.Config = rig.Config{Binary: tftest.Payhook(t), Dir: t.TempDir(), Token: api.Secret(rand.Text() + rand.Text()), Key: store.NewKey(), Args: s.sink.Args()}
	return s
}

// serve starts a gateway that ends with the test.
func (s *site) serve() *rig.Gateway {
	s.t.Helper()
	g, err := s.Serve(s.t.Context())
	check(s.t, err)
	s.watch(g.Process)
	return g
}

// watch ends a process with the test, and shows its log if the test fails.
func (s *site) watch(p *rig.Process) {
	s.t.Cleanup(func() {
		if p.Kill(); s.t.Failed() {
			s.t.Logf("the log of process %d ends:\n%s", p.PID(), p.Log())
		}
	})
}

// serveShop starts a gateway and configures it.
func (s *site) serveShop(options api.EndpointChange) *rig.Gateway {
	s.t.Helper()
	g := s.serve()
	s.configure(g, options)
	return g
}

// configure creates the source "shop" and its endpoint "orders", which reuses connections.
func (s *site) configure(g *rig.Gateway, options api.EndpointChange) {
	s.t.Helper()
	var err error
	s.source, err = g.AddSource(s.t.Context(), "shop", s.platformKey)
	check(s.t, err)
	options.ReuseConnections = new(true)
	s.orders, err = g.AddEndpoint(s.t.Context(), s.source.ID, "orders", options)
	check(s.t, err)
}

func oneAttempt() api.EndpointChange {
	return api.EndpointChange{RetrySchedule: api.Set([]api.Duration{})}
}

func (s *site) newEvent() rig.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.next++
	return rig.Random.Event(s.next, time.Now())
}

// offer sends an event to "shop" and notes how it went. The status is 0 if there was no reply.
func (s *site) offer(g *rig.Gateway, e rig.Event) (status int) {
	status, _ = e.Send(s.t.Context(), g.BankURL("shop"), s.platformKey)
	s.mu.Lock()
	defer s.mu.Unlock()
	if status/100 == 2 {
		s.acked = append(s.acked, e)
	} else {
		s.unacked = append(s.unacked, e)
	}
	return status
}

// send requires that n new events are acknowledged, and returns the last.
func (s *site) send(g *rig.Gateway, n int) (last rig.Event) {
	s.t.Helper()
	for range n {
		last = s.newEvent()
		if status := s.offer(g, last); status != http.StatusOK {
			s.t.Fatalf("ingest answered %d, want 200", status)
		}
	}
	return last
}

// retryUnacked sends again what got no 2xx, as the platform would.
func (s *site) retryUnacked(g *rig.Gateway) {
	s.t.Helper()
	again := s.unacked
	s.unacked = nil
	for _, e := range again {
		if status := s.offer(g, e); status != http.StatusOK {
			s.t.Fatalf("ingest answered %d to a retry, want 200", status)
		}
	}
}

// traffic sends events to the gateways in turn, whatever they answer, until stop is called.
func (s *site) traffic(gateways ...*rig.Gateway) (stop func()) {
	enough, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		_, _ = rig.Load{Workers: 12, Count: 200_000, Stop: enough}.Run(s.t.Context(), func(_ context.Context, n int) error {
			if s.offer(gateways[n%len(gateways)], s.newEvent()) != http.StatusOK {
				time.Sleep(20 * time.Millisecond)
			}
			return nil
		})
	}()
	stop = sync.OnceFunc(func() { close(enough); <-done })
	s.t.Cleanup(stop)
	return stop
}

func (s *site) counts() (acked, unacked int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.acked), len(s.unacked)
}

// awaitAcks waits until n more events are acknowledged.
func (s *site) awaitAcks(n int) {
	s.t.Helper()
	before, _ := s.counts()
	await(s.t, "events to be acknowledged", func() bool {
		acked, _ := s.counts()
		return acked >= before+n
	})
}

func (s *site) drain(g *rig.Gateway) api.EndpointHealth {
	s.t.Helper()
	totals, err := g.Drain(s.t.Context())
	check(s.t, err)
	return totals
}

func (s *site) messages(g *rig.Gateway) []api.Message {
	s.t.Helper()
	messages, err := client.Collect(g.API.Messages(s.t.Context(), api.MessageQuery{Paging: api.Paging{Limit: api.MaxPageSize}}))
	check(s.t, err)
	return messages
}

// expectNothingLost waits for the queue to empty. Then every acknowledged event
// must have reached "orders" under its own id, byte for byte, and the log must
// hold one delivered message for it. It returns how many arrivals were repeats.
func (s *site) expectNothingLost(g *rig.Gateway) (repeats int) {
	s.t.Helper()
	s.drain(g)
	logged := map[string]int{}
	for _, m := range s.messages(g) {
		if m.Status != api.Delivered {
			s.t.Fatalf("message %s is %s: %s", m.ID, m.Status, m.LastResult)
		}
		logged[m.WebhookID]++
	}
	if len(s.acked) == 0 {
		s.t.Fatal("no event was acknowledged")
	}
	for _, e := range s.acked {
		arrivals := s.arrivalsOf(e.ID)
		if len(arrivals) == 0 || logged[e.ID] != 1 {
			s.t.Fatalf("acknowledged event %s arrived %d times, and has %d messages", e.ID, len(arrivals), logged[e.ID])
		}
		for _, a := range arrivals {
			if !bytes.Equal(a.body, e.Body) {
				s.t.Fatalf("event %s arrived as\n%s\nwant\n%s", e.ID, a.body, e.Body)
			}
		}
		repeats += len(arrivals) - 1
	}
	s.t.Logf("%d events acknowledged, %d not; %d arrivals were repeats", len(s.acked), len(s.unacked), repeats)
	return repeats
}

// expectExactlyOnce is expectNothingLost for a run in which nothing may arrive twice.
func (s *site) expectExactlyOnce(g *rig.Gateway) {
	s.t.Helper()
	if repeats := s.expectNothingLost(g); repeats > 0 {
		s.t.Errorf("%d arrivals were repeats, want none", repeats)
	}
}

// secret is the key that "orders" signs with.
func (s *site) secret(g *rig.Gateway) platform.Key {
	s.t.Helper()
	secret, err := g.API.EndpointSecret(s.t.Context(), s.orders.ID)
	check(s.t, err)
	key, err := platform.Bank.ParseKey(string(secret.Value))
	check(s.t, err)
	return key
}

// expectSignedWith sends an event, which must arrive with a signature by key.
func (s *site) expectSignedWith(g *rig.Gateway, key platform.Key) {
	s.t.Helper()
	if !s.awaitArrival(s.send(g, 1).ID).signedWith(key) {
		s.t.Error("a delivery does not verify with the endpoint's secret")
	}
}

// run runs the command, which must succeed, and returns what it printed.
func (s *site) run(args ...string) string {
	s.t.Helper()
	out, err := rig.Output(s.Command(s.t.Context(), args...))
	check(s.t, err)
	return out
}

// expectRefusedStart requires that a gateway exits with an error that holds the words.
func (s *site) expectRefusedStart(c rig.Config, words ...string) {
	s.t.Helper()
	g, err := c.Serve(s.t.Context())
	if err == nil {
		g.Kill()
	}
	expectFailure(s.t, err, words...)
}

func expectFailure(t *testing.T, err error, words ...string) {
	t.Helper()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		t.Fatalf("got %v, want the command to exit with an error", err)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("the error does not say %q:\n%v", word, err)
		}
	}
}

// statusOf is the status of a GET without a token, or 0 if there was no reply.
func statusOf(t *testing.T, url string) int {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	check(t, err)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	return resp.StatusCode
}

func awaitReady(t *testing.T, gateways ...*rig.Gateway) {
	t.Helper()
	for _, g := range gateways {
		await(t, "/readyz to pass", func() bool { return statusOf(t, g.URL+"/readyz") == http.StatusOK })
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	check(t, rig.Await(t.Context(), what, func() (bool, error) { return done(), nil }))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
