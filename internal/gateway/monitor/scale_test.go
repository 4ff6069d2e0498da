package monitor_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/gateway/monitor"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/platform"
)

// largeStore has 50,000 endpoints, and 1,000,000 messages due for some of them. No gateway runs on it.
func largeStore(b *testing.B, backlogged int) *store.Store {
	g := gatewaytest.New(b)
	sourceID := store.SourceKind.Parse(g.Source(platform.Bank, "shop").ID)
	g.Stop()
	st := openStore(b, g.Config)
	for range 50 {
		check(b, st.Update(b.Context(), func(tx *store.Tx) (err error) {
			for i := 0; i < 1000 && err == nil; i++ {
				e := &store.Endpoint{Record: tx.NewRecord(), SourceID: sourceID}
				e.Settings.Name, e.Settings.Enabled = fmt.Sprint(e.ID), true
				err = tx.PutEndpoint(e)
			}
			return err
		}))
	}
	routing := store.Routing{State: store.Routed, Endpoints: st.Catalog.Endpoints()[:backlogged]}
	for range 1_000_000 / backlogged {
		check(b, st.Admit(b.Context(), &store.Admission{SourceID: sourceID, Origin: api.FromWebhook, Route: func() (store.Routing, error) { return routing, nil }}))
	}
	return st
}

func BenchmarkLargeStore(b *testing.B) {
	log := slog.New(slog.DiscardHandler)
	for _, backlogged := range []int{200, 50_000} {
		b.Run(fmt.Sprint("backlogged=", backlogged), func(b *testing.B) {
			st := largeStore(b, backlogged)
			b.Run("first scrape", func(b *testing.B) {
				for b.Loop() {
					wantSeries(b, readNow(b, st), map[string]float64{"messages_waiting": 100_000})
				}
			})
			b.Run("repeated scrape", func(b *testing.B) {
				m, req := monitor.NewMetrics(st, log), httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/metrics", nil)
				m.ServeHTTP(httptest.NewRecorder(), req)
				for b.Loop() {
					m.ServeHTTP(httptest.NewRecorder(), req)
				}
			})
			b.Run("look for changes", func(b *testing.B) {
				a, err := monitor.NewAlerter(monitor.AlertConfig{URL: api.Secret(newChannel(b).URL + channelPath)}, st, log)
				check(b, err)
				for b.Loop() {
					check(b, a.RunOnce(b.Context()))
				}
			})
		})
	}
}
