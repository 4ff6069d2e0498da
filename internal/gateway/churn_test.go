package gateway_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
)

// meddle does one thing that an operator might, chosen by random.
func (s *shop) meddle(ctx context.Context, random *rand.Rand) (err error) {
	c, id := s.Client, s.endpoint.ID
	switch random.IntN(8) {
	case 0:
		_, err = c.UpdateEndpoint(ctx, id, api.EndpointChange{Enabled: new(random.IntN(4) > 0)})
	case 1:
		_, err = c.UpdateEndpoint(ctx, id, api.EndpointChange{URL: new(s.receiver.URL + "?n=" + strconv.Itoa(random.IntN(9)))})
	case 2:
		_, err = c.UpdateEndpoint(ctx, id, api.EndpointChange{MaxInFlight: new(1 + random.IntN(8)), ReuseConnections: new(random.IntN(4) > 0)})
	case 3:
		_, err = c.RetryNow(ctx, id)
	case 4:
		_, err = c.ResendBatch(ctx, id, api.BulkResend{})
	case 5:
		_, err = c.ReplayBatch(ctx, id, api.Replay{Since: time.Unix(1, 0)})
	default:
		var page api.Page[api.Message]
		if page, err = c.ListMessages(ctx, api.MessageQuery{EndpointID: id}); len(page.Items) > 0 {
			_, err = c.ResendMessage(ctx, page.Items[random.IntN(len(page.Items))].ID, api.SingleResend{})
		}
	}
	if errors.Is(err, api.ErrEndpointDisabled) || errors.Is(err, api.ErrQuotaSpent) || errors.Is(err, api.ErrNotResendable) {
		return nil
	}
	return err
}

func TestNoMixOfOperationsLosesOrRepeatsAnEvent(t *testing.T) {
	s := newShop(t, platform.Bank, schedule(time.Millisecond, day))
	replica := func() {}
	if config := s.Config; config.DatabaseURL != "" {
		config.Listen = "127.0.0.1:0"
		g := must(gateway.Start(t.Context(), config))
		replica = func() { equal(t, "closing the replica", g.Close(), nil) }
		defer replica()
	}
	var mu sync.Mutex
	var repaired atomic.Bool
	accepted, luck := map[string]int{}, rand.New(rand.NewPCG(1, 1))
	s.receiver.Handle(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if repaired.Load() || luck.IntN(3) == 0 {
			accepted[r.Header.Get(platform.HeaderWebhookID)]++
		} else {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})

	var operators sync.WaitGroup
	var sent []gatewaytest.Event
	for round := range uint64(20) {
		for operator := range uint64(3) {
			operators.Go(func() {
				for random, n := rand.New(rand.NewPCG(round, operator)), 0; n < 4; n++ {
					equal(t, "an operation", s.meddle(t.Context(), random), nil)
				}
			})
		}
		sent = append(sent, s.source.SendMany(15)...)
		operators.Wait()
	}

	replica()
	repaired.Store(true)
	s.change(enabled(true))
	s.Settle()
	s.after(2 * day)
	s.replay(s.endpoint.ID, time.Unix(1, 0))
	equal(t, "delivered, by the log", len(s.Messages(s.endpoint.ID, api.Delivered)), len(sent))
	mu.Lock()
	defer mu.Unlock()
	for _, event := range sent {
		equal(t, "times that "+event.WebhookID+" was accepted", accepted[event.WebhookID], 1)
	}
}
