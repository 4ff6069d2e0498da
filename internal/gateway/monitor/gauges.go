package monitor

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"terraform-provider-payhook/internal/gateway/store"
)

const (
	// maxCount is where a gauge that counts rows stops.
	maxCount    = 100_000
	readTimeout = 5 * time.Second
)

// restAfter is how long to leave the store alone after a look at all of it. A
// small store is as good as always read afresh, and a large one a twentieth of the time.
func restAfter(took time.Duration) time.Duration { return min(20*took, 15*time.Second) }

var (
	oldestDue = describe("oldest_due_message_age_seconds", "How long the longest-waiting due message of an enabled endpoint has been due; 0 if none is.", "queue")
	endpoints = describe("endpoints", "Endpoints by state.", "state")
	waiting   = describe("messages_waiting", "Pending messages that are not in an attempt, due or not. Stops at 100,000.")
	failed    = describe("messages_failed", "Failed messages that have been neither resent nor dismissed. Stops at 100,000.")
	unrouted  = describe("events_unrouted", "Stored events that no endpoint has received or is going to. Stops at 100,000.")
	silent    = describe("sources_silent", "Sources with no event for longer than their expect_event_within.")
	unposted  = describe("notices_waiting", "Notices that the alert URL has not yet taken.")

	backfillProblems  = describe("backfill_failing_sources", "Sources whose backfill reports an error.")
	backfillAge       = describe("backfill_sweep_age_seconds", "Time since the last whole sweep, for the source that has gone longest without one.")
	backfillRecovered = describe("backfill_recovered_total", "Payments delivered by backfill, on all replicas.")

	readable = describe("store_readable", "1 if the store could be read; if not, the gauges that come from it are absent.")
	writable = describe("store_writable", "0 while this replica cannot write, and so answers webhooks with 503.")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("payhook_"+name, help, labels, nil)
}

// queueNames are the values of the label queue.
var queueNames = [store.Queues]string{store.Fresh: "new", store.Single: "resend", store.Paced: "bulk", store.Retry: "retry"}

// gauges reports what is in the store, and so is the same on every replica.
type gauges struct {
	store *store.Store
	log   *slog.Logger

	// mu makes scrapes that come together share one reading.
	mu         sync.Mutex
	reading    []prometheus.Metric
	validUntil time.Time
}

// Describe sends nothing, since which metrics there are depends on whether the store can be read.
func (*gauges) Describe(chan<- *prometheus.Desc) {}

func (g *gauges) Collect(out chan<- prometheus.Metric) {
	for _, m := range g.read() {
		out <- m
	}
	out <- flag(writable, g.store.Writable())
}

func (g *gauges) read() []prometheus.Metric {
	g.mu.Lock()
	defer g.mu.Unlock()
	start := time.Now()
	if start.Before(g.validUntil) {
		return g.reading
	}
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	v := g.store.View(ctx)
	g.reading = []prometheus.Metric{flag(readable, true)}
	for _, part := range []func(*store.View) ([]prometheus.Metric, error){queueGauges, endpointGauges, totalGauges, sourceGauges, backfillGauges} {
		metrics, err := part(v)
		if err != nil {
			g.log.Debug("cannot read the store for metrics", "error", err)
			g.reading = []prometheus.Metric{flag(readable, false)}
			break
		}
		g.reading = append(g.reading, metrics...)
	}
	g.validUntil = time.Now().Add(restAfter(time.Since(start)))
	return g.reading
}

func gauge[N int | float64](desc *prometheus.Desc, value N, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}

func flag(desc *prometheus.Desc, on bool) prometheus.Metric {
	if on {
		return gauge(desc, 1)
	}
	return gauge(desc, 0)
}

// queueGauges leaves out what waits on purpose: a disabled endpoint's messages, and a bulk resend's until its next turn.
func queueGauges(v *store.View) (metrics []prometheus.Metric, _ error) {
	backlogs, err := v.Backlogs()
	var ages [store.Queues]time.Duration
	for _, b := range backlogs {
		if e := v.Catalog.Endpoint(b.EndpointID); e == nil || !e.Active() {
			continue
		}
		for q, due := range b.Due {
			if !due.IsZero() {
				ages[q] = max(ages[q], v.Now.Sub(due))
			}
		}
	}
	for q, age := range ages {
		metrics = append(metrics, gauge(oldestDue, age.Seconds(), queueNames[q]))
	}
	return metrics, err
}

func endpointGauges(v *store.View) (metrics []prometheus.Metric, _ error) {
	runs, err := v.FailureRuns()
	counts := map[string]int{"healthy": 0, failing: 0, disabled: 0, autoDisabled: 0}
	for _, e := range v.Catalog.Endpoints() {
		switch _, fails := runs[e.ID]; {
		case e.Deleted():
		case !e.Active() && e.AutoDisabled:
			counts[autoDisabled]++
		case !e.Active():
			counts[disabled]++
		case fails:
			counts[failing]++
		default:
			counts["healthy"]++
		}
	}
	for state, n := range counts {
		metrics = append(metrics, gauge(endpoints, n, state))
	}
	return metrics, err
}

func totalGauges(v *store.View) ([]prometheus.Metric, error) {
	t, err := v.Totals(maxCount)
	return []prometheus.Metric{gauge(waiting, t.Waiting), gauge(failed, t.Failed), gauge(unrouted, t.Unrouted), gauge(unposted, t.Notices)}, err
}

func sourceGauges(v *store.View) ([]prometheus.Metric, error) {
	last, err := v.LastEvents()
	n := 0
	for _, s := range v.Catalog.Sources() {
		if s.Silent(last[s.ID], v.Now) {
			n++
		}
	}
	return []prometheus.Metric{gauge(silent, n)}, err
}

func backfillGauges(v *store.View) ([]prometheus.Metric, error) {
	progress, err := v.Backfills(slices.DeleteFunc(slices.Clone(v.Catalog.Sources()), func(s *store.Source) bool { return !s.Backfilled() }))
	if err != nil {
		return nil, err
	}
	var problems int
	var age time.Duration
	for i := range progress {
		if progress[i].Problem() != "" {
			problems++
		}
		if at := progress[i].LastSweepAt; !at.IsZero() {
			age = max(age, v.Now.Sub(at))
		}
	}
	recoveries, err := v.Recoveries()
	var total int64
	for _, r := range recoveries {
		total += r.Total
	}
	return []prometheus.Metric{
		gauge(backfillProblems, problems), gauge(backfillAge, age.Seconds()),
		prometheus.MustNewConstMetric(backfillRecovered, prometheus.CounterValue, float64(total)),
	}, err
}
