package monitor_test

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/backfill/bitsbytest"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/platform"
)

// The gateway runs its own alerter and backfill here, and every notice is awaited.
func TestWholeLifeCycleLeaksNothingToLogsNoticesOrMetrics(t *testing.T) {
	t.Parallel()
	const payload, query, wrongKey = "payload-marker", "query-marker", "wrong-api-key-marker"
	ctx, log, channel := t.Context(), &logBuffer{}, newChannel(t)
	bitsby := bitsbytest.New(t, bitsbytest.Options{Pace: 10 * time.Millisecond})
	g := gatewaytest.New(t, gatewaytest.FastResends, func(c *gateway.Config) {
		c.Logger, c.AlertURL, c.BitsbyAPIURL, c.BackfillPace = log.logger(), " "+channel.URL+channelPath+"\n", bitsby.URL, 10*time.Millisecond
	})
	var notices string
	await := func(part string) {
		t.Helper()
		gatewaytest.Eventually(t, "a notice with "+part, func() bool {
			notices += strings.Join(channel.take(), "\n")
			return strings.Contains(notices, part)
		})
	}
	shop, store, receiver := g.Source(platform.Bank, "shop"), g.Source(platform.Bitsby, "store"), g.Receiver()
	orders := shop.Endpoint("orders", receiver.URL+"?token="+query, gatewaytest.OneAttempt)
	stranger := g.Sender(platform.Bank, "shop", platform.Bank.NewKey().Text())
	secrets := []string{
		payload, query, wrongKey, bitsbytest.Key, "alert-url-secret", g.Token, string(g.Config.EncryptionKey),
		g.NewToken("ci", api.ScopeRead), shop.Key.Text(), store.Key.Text(), stranger.Key.Text(), g.Secret(orders.ID),
	}
	send := func(from *gatewaytest.Source, status int) {
		t.Helper()
		receiver.Handle(func(w http.ResponseWriter, r *http.Request) { http.Error(w, payload+r.URL.RawQuery, status) })
		_, err := from.Post(ctx, platform.NewWebhookID(nil), []byte(`{"type":"paid","data":{"content":"`+payload+`"}}`))
		check(t, err)
		g.Settle()
	}

	channel.setDown(true)
	send(shop, http.StatusInternalServerError)
	gatewaytest.Eventually(t, "a failed post", func() bool { return strings.Contains(log.String(), "does not take notices") })
	channel.setDown(false)
	await("is failing")
	send(shop, http.StatusGone)
	await("is disabled")
	send(stranger, http.StatusOK)
	await("is refusing")

	_, err := g.Client.RotateSecret(ctx, orders.ID, api.Rotation{Secret: "whsec_" + payload})
	if err == nil {
		t.Error("a malformed secret was taken")
	}
	_, err = g.Client.RotateSecret(ctx, orders.ID, api.Rotation{})
	check(t, err)
	secrets = append(secrets, g.Secret(orders.ID))
	if _, err := g.ClientWith(wrongKey).Info(ctx); err == nil {
		t.Error("a wrong token was taken")
	}
	_, err = g.Client.UpdateEndpoint(ctx, orders.ID, api.EndpointChange{Enabled: new(true)})
	check(t, err)
	_, err = g.Client.Publish(ctx, shop.ID, api.Publication{Type: "paid", Data: []byte(`{"content":"` + payload + `"}`)})
	check(t, err)
	_, err = g.Client.ResendBatch(ctx, orders.ID, api.BulkResend{})
	check(t, err)
	await("has recovered")

	paid := g.Receiver()
	paid.Hold(platform.Bitsby, g.Secret(store.Endpoint("paid", paid.URL+"?token="+query).ID))
	missed := bitsby.Pay(bitsbytest.Payment{Description: payload})
	for _, key := range []api.Secret{wrongKey, bitsbytest.Key} {
		_, err = g.Client.UpdateSource(ctx, store.ID, api.SourceChange{APIKey: &key, ProjectID: new(bitsbytest.Project)})
		check(t, err)
		gatewaytest.Eventually(t, "a sweep", func() bool {
			source, err := g.Client.SourceWithHealth(ctx, store.ID)
			check(t, err)
			h := source.Health.Backfill
			return key == wrongKey && h.Error != "" || h.Waiting == 1
		})
	}
	g.Advance(15 * time.Minute)
	await("backfill found a missed payment, invoice `" + missed.InvoiceID + "`")
	g.Settle()
	if got := paid.Accepted(); len(got) != 1 || got[0].Header.Get("X-Payhook-Backfill") != "true" || !strings.Contains(string(got[0].Body), payload) {
		t.Errorf("the receiver must get the payment once, signed and marked: %+v", got)
	}
	wantSeries(t, readNow(t, g.Store()), map[string]float64{"backfill_recovered_total": 1, "backfill_failing_sources": 0})

	_, metrics := get(t, g.URL+"/metrics")
	g.Restart()
	check(t, g.Client.DeleteEndpoint(ctx, orders.ID, true))
	g.Stop()
	for where, text := range map[string]string{"log": log.String(), "notices": notices, "metrics": metrics} {
		for i, secret := range secrets {
			if strings.Contains(text, strings.TrimPrefix(secret, "whsec_")) {
				t.Errorf("secret %d is in the %s:\n%s", i, where, text)
			}
		}
	}
	if strings.Contains(metrics, "orders") || strings.Contains(metrics, "shop") {
		t.Error("the metrics, which need no token, name a source or an endpoint")
	}
}

func TestCAFileAlsoServesTheAlertURLAndBitsby(t *testing.T) {
	t.Parallel()
	var reached sync.Map
	server := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { reached.Store(r.URL.Path, true) }))
	t.Cleanup(server.Close)
	g := gatewaytest.New(t, func(c *gateway.Config) {
		check(t, os.WriteFile(c.Egress.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
		c.AlertURL, c.BitsbyAPIURL, c.BackfillPace = server.URL+channelPath, server.URL, 10*time.Millisecond
	})
	source := g.Source(platform.Bitsby, "store")
	source.Endpoint("paid", "https://shop.example.com/hook", func(c *api.EndpointChange) { c.Enabled = new(false) })
	_, err := g.Client.UpdateSource(t.Context(), source.ID, api.SourceChange{APIKey: new(api.Secret(bitsbytest.Key)), ProjectID: new(bitsbytest.Project)})
	check(t, err)
	for _, path := range []string{channelPath, "/payments/list"} {
		gatewaytest.Eventually(t, "a request to "+path, func() bool {
			_, ok := reached.Load(path)
			return ok
		})
	}
}
