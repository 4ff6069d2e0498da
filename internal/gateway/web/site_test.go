package web_test

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/platform"
)

// site is a gateway whose endpoints each have a receiver. Methods that cause deliveries wait for them.
type site struct {
	*gatewaytest.Gateway
	t         *testing.T
	receivers map[string]*gatewaytest.Receiver
	serial    int
}

func newSite(t *testing.T, options ...func(*gateway.Config)) *site {
	t.Helper()
	g := gatewaytest.New(t, append([]func(*gateway.Config){gatewaytest.FastResends}, options...)...)
	return &site{Gateway: g, t: t, receivers: map[string]*gatewaytest.Receiver{}}
}

// replica starts a second gateway on the same database.
func (s *site) replica() string {
	config := s.Config
	config.Listen = "127.0.0.1:0"
	g, err := gateway.Start(s.t.Context(), config)
	ok(s.t, err)
	s.t.Cleanup(func() { ok(s.t, g.Close()) })
	return g.URL()
}

func (s *site) admin() visitor { return s.signIn(api.Secret(s.Token)) }

func (s *site) token(name string, scope api.Scope) api.Token {
	token, err := s.Client.CreateToken(s.t.Context(), api.NewToken{Name: name, Scopes: []api.Scope{scope}})
	ok(s.t, err)
	return token
}

func (s *site) revoke(token api.Token) { ok(s.t, s.Client.RevokeToken(s.t.Context(), token.ID)) }

func (s *site) source(name string) *gatewaytest.Source { return s.Source(platform.Bank, name) }

func (s *site) change(source *gatewaytest.Source, change api.SourceChange) {
	_, err := s.Client.UpdateSource(s.t.Context(), source.ID, change)
	ok(s.t, err)
}

// endpoint makes an endpoint that gives each message one attempt, unless an option says otherwise.
func (s *site) endpoint(source *gatewaytest.Source, name string, options ...func(*api.EndpointChange)) api.Endpoint {
	r := s.Receiver()
	e := source.Endpoint(name, r.URL, append([]func(*api.EndpointChange){gatewaytest.OneAttempt}, options...)...)
	s.receivers[e.ID] = r
	return e
}

func disabled(c *api.EndpointChange) { c.Enabled = new(false) }

func refundsOnly(c *api.EndpointChange) { c.EventTypes = api.Set([]string{"refunded"}) }

func retryAfter(wait time.Duration) func(*api.EndpointChange) {
	return func(c *api.EndpointChange) { c.RetrySchedule = api.Set([]api.Duration{api.Duration(wait)}) }
}

func (s *site) deleteEndpoint(e api.Endpoint) {
	ok(s.t, s.Client.DeleteEndpoint(s.t.Context(), e.ID, true))
	s.Settle()
}

// copyEndpoint makes enabled copies in one commit, named "copy 1" and so on, and returns their ids.
func (s *site) copyEndpoint(id string, n int) (ids []string) {
	ok(s.t, s.Store().Update(s.t.Context(), func(tx *store.Tx) error {
		for i := range n {
			e := *tx.Catalog.Endpoint(store.EndpointKind.Parse(id))
			e.Record, e.Settings.Name, e.Settings.Enabled = tx.NewRecord(), "copy "+strconv.Itoa(i+1), true
			if err := tx.PutEndpoint(&e); err != nil {
				return err
			}
			ids = append(ids, store.EndpointKind.Format(e.ID))
		}
		return nil
	}))
	return ids
}

func (s *site) answer(e api.Endpoint, status int) { s.receivers[e.ID].Answer(status) }

func (s *site) advance(d time.Duration) {
	s.Advance(d)
	s.Settle()
}

// payloadText is in the body of every event that bankBody makes, and nowhere else.
const payloadText = "Thanh toán đơn hàng"

func bankBody(eventType, webhookID, transactionID string) string {
	return fmt.Sprintf(`{"type":%q,"id":%q,"data":{"transaction_id":%q,"amount":%[2]s,"content":%[4]q}}`, eventType, webhookID, transactionID, payloadText)
}

func (s *site) send(source *gatewaytest.Source, webhookID, body string) {
	s.t.Helper()
	status, err := source.Post(s.t.Context(), webhookID, []byte(body))
	ok(s.t, err)
	equal(s.t, "ingest's status", status, http.StatusOK)
	s.Settle()
}

// pay sends n new events of the type "paid".
func (s *site) pay(source *gatewaytest.Source, n int) {
	s.t.Helper()
	for range n {
		s.serial++
		id := strconv.Itoa(s.serial)
		s.send(source, id, bankBody("paid", id, id))
	}
}

func (s *site) messages(e api.Endpoint) []api.Message { return s.Messages(e.ID, "") }

func (s *site) message(id string) api.MessageDetail {
	m, err := s.Store().View(s.t.Context()).MessageDetail(id)
	ok(s.t, err)
	return m
}

// failedMessage makes shop/orders, whose receiver goes on failing, and one message for it.
func (s *site) failedMessage() api.Message {
	shop := s.source("shop")
	e := s.endpoint(shop, "orders")
	s.answer(e, http.StatusInternalServerError)
	s.pay(shop, 1)
	return s.messages(e)[0]
}
