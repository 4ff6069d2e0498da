package gatewaytest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"

	"golang.org/x/sync/errgroup"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/platform"
)

// Layout is the signature block of test sources. It is made up: Bitsby's formula is not known.
var Layout = platform.Layout{Content: "{timestamp}.{body}", Encoding: "hex"}

// Source stands in for a platform that sends to one source. Change Key to sign with another secret.
type Source struct {
	api.Source
	Rules *platform.Platform
	Key   platform.Key

	g *Gateway
}

// Source creates a source with a generated secret.
func (g *Gateway) Source(p *platform.Platform, name string) *Source {
	g.t.Helper()
	s := g.Sender(p, name, p.NewKey().Text())
	change := api.SourceChange{Secret: api.Secret(s.Key.Text())}
	if p.NeedsLayout {
		change.Signature = &Layout
	}
	var err error
	s.Source, err = g.Client.CreateSource(g.t.Context(), api.NewSource{Platform: p.Name, Name: name, SourceChange: change})
	g.check(err)
	return s
}

// Sender sends to a source that something else creates. Of api.Source it has only the name.
func (g *Gateway) Sender(p *platform.Platform, name, secret string) *Source {
	g.t.Helper()
	key, err := p.ParseKey(secret)
	g.check(err)
	return &Source{Source: api.Source{Name: name}, Rules: p, Key: key, g: g}
}

// Endpoint creates an endpoint under the source. Options may change its settings.
func (s *Source) Endpoint(name, url string, options ...func(*api.EndpointChange)) api.Endpoint {
	s.g.t.Helper()
	change := api.EndpointChange{Name: &name, URL: &url}
	for _, option := range options {
		option(&change)
	}
	e, err := s.g.Client.CreateEndpoint(s.g.t.Context(), api.NewEndpoint{SourceID: s.ID, EndpointChange: change})
	s.g.check(err)
	return e
}

// OneAttempt is an endpoint option for no retries: a message fails at once.
func OneAttempt(c *api.EndpointChange) { c.RetrySchedule = api.Set([]api.Duration{}) }

var platformClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: senders}}

// senders is how many requests SendMany has in flight.
const senders = 16

// Post signs a body as the platform would, at the gateway's time, and returns
// the answer's status. It may be called from any goroutine.
func (s *Source) Post(ctx context.Context, webhookID string, body []byte) (int, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.g.URL+"/in/"+s.Rules.Name+"/"+s.Name, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header["Idempotency-Key"] = nil // lets net/http try again on a connection from before a restart
	s.Rules.Sign(req.Header, []platform.Key{s.Key}, Layout, webhookID, body, s.g.Now())
	resp, err := platformClient.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, resp.Body)
	return resp.StatusCode, err
}

// Event is one that the gateway acknowledged.
type Event struct {
	WebhookID string
	Body      []byte
}

// TrySend sends a new sample event of a type, or of the sample type if that is
// empty. Anything but a 2xx is an error. It may be called from any goroutine.
func (s *Source) TrySend(ctx context.Context, eventType string) (Event, error) {
	id, body := s.Rules.Sample(eventType, s.g.Now())
	status, err := s.Post(ctx, id, body)
	if err == nil && status/100 != 2 {
		err = fmt.Errorf("ingest answered %d", status)
	}
	return Event{id, body}, err
}

// Send sends a new sample event.
func (s *Source) Send() Event {
	s.g.t.Helper()
	return s.SendMany(1)[0]
}

// SendMany sends n new sample events, several at a time.
func (s *Source) SendMany(n int) []Event {
	s.g.t.Helper()
	events := make([]Event, n)
	var group errgroup.Group
	group.SetLimit(senders)
	for i := range events {
		group.Go(func() (err error) {
			events[i], err = s.TrySend(s.g.t.Context(), "")
			return err
		})
	}
	s.g.check(group.Wait())
	return events
}

// Fail sends n events while a receiver answers 500, which it goes on doing, and
// waits for their attempts. On an endpoint with [OneAttempt] they are then failed.
func (s *Source) Fail(r *Receiver, n int) []Event {
	s.g.t.Helper()
	r.Answer(http.StatusInternalServerError)
	events := s.SendMany(n)
	s.g.Settle()
	return events
}

// Messages lists an endpoint's messages, newest first, in one status or, if that is empty, in all.
func (g *Gateway) Messages(endpointID string, status api.Status) []api.Message {
	g.t.Helper()
	query := api.MessageQuery{Paging: api.Paging{Limit: api.MaxPageSize}, EndpointID: endpointID, Status: status}
	messages, err := client.Collect(g.Client.Messages(g.t.Context(), query))
	g.check(err)
	return messages
}

// Health reads an endpoint's numbers.
func (g *Gateway) Health(endpointID string) api.EndpointHealth {
	g.t.Helper()
	e, err := g.Client.EndpointWithHealth(g.t.Context(), endpointID)
	g.check(err)
	return *e.Health
}

// Secret reads an endpoint's current secret.
func (g *Gateway) Secret(endpointID string) string {
	g.t.Helper()
	secret, err := g.Client.EndpointSecret(g.t.Context(), endpointID)
	g.check(err)
	return string(secret.Value)
}
