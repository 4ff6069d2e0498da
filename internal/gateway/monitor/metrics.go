// Package monitor tells operators how the gateway is doing: as Prometheus
// metrics, and as notices posted to a Slack-compatible URL.
package monitor

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/ingest"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/platform"
)

// Metrics serves GET /metrics. No label holds a name, id or URL, so the set of
// series is fixed, and the page needs no token.
type Metrics struct {
	http.Handler

	// These hold every series, and never change: counting takes no lock and no memory.
	requests map[requestKey]prometheus.Counter
	attempts map[attemptKey]attemptSeries
}

type requestKey struct {
	platform *platform.Platform
	outcome  ingest.Outcome
}

type attemptKey struct {
	platform  *platform.Platform
	delivered bool
}

type attemptSeries struct {
	count    prometheus.Counter
	duration prometheus.Observer
}

// NewMetrics makes the metrics of one gateway.
func NewMetrics(st *store.Store, log *slog.Logger) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), &gauges{store: st, log: log})
	add := promauto.With(registry)
	add.NewGauge(prometheus.GaugeOpts{
		Name: "payhook_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"release": api.Release},
	}).Set(1)
	requests := add.NewCounterVec(prometheus.CounterOpts{
		Name: "payhook_ingest_requests_total", Help: "Requests to ingest URLs.",
	}, []string{"platform", "outcome"})
	attempts := add.NewCounterVec(prometheus.CounterOpts{
		Name: "payhook_delivery_attempts_total", Help: "Attempts to deliver a message.",
	}, []string{"platform", "result"})
	durations := add.NewHistogramVec(prometheus.HistogramOpts{
		Name: "payhook_delivery_attempt_duration_seconds", Help: "How long attempts took.",
		Buckets: []float64{.005, .025, .1, .25, .5, 1, 2.5, 5, 10, 15},
	}, []string{"platform"})

	m := &Metrics{
		Handler:  promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8}),
		requests: map[requestKey]prometheus.Counter{{nil, ingest.NotReady}: requests.WithLabelValues("unknown", string(ingest.NotReady))},
		attempts: map[attemptKey]attemptSeries{},
	}
	// Each series starts at 0, or increase() would miss its first rise.
	for _, p := range platform.All() {
		for _, outcome := range ingest.Outcomes {
			m.requests[requestKey{p, outcome}] = requests.WithLabelValues(p.Name, string(outcome))
		}
		for delivered, result := range map[bool]string{true: "delivered", false: "error"} {
			m.attempts[attemptKey{p, delivered}] = attemptSeries{attempts.WithLabelValues(p.Name, result), durations.WithLabelValues(p.Name)}
		}
	}
	return m
}

// ObserveRequest counts a request to an ingest URL.
func (m *Metrics) ObserveRequest(p *platform.Platform, outcome ingest.Outcome) {
	if count, ok := m.requests[requestKey{p, outcome}]; ok {
		count.Inc()
	}
}

// ObserveAttempt counts an attempt.
func (m *Metrics) ObserveAttempt(p *platform.Platform, delivered bool, took time.Duration) {
	series := m.attempts[attemptKey{p, delivered}]
	series.count.Inc()
	series.duration.Observe(took.Seconds())
}
