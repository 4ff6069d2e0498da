package monitor_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/gateway/ingest"
	"terraform-provider-payhook/internal/gateway/monitor"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/platform"
)

// openStore opens a stopped gateway's store.
func openStore(t testing.TB, c gateway.Config) *store.Store {
	t.Helper()
	st, err := store.Open(t.Context(), store.Options{
		Dir: c.DataDir, DatabaseURL: c.DatabaseURL, Shift: c.Shift, Key: func(bool) (api.Secret, error) { return c.EncryptionKey, nil },
	})
	check(t, err)
	t.Cleanup(func() { _ = st.Close() })
	return st
}

func get(t *testing.T, url string) (status int, body string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	check(t, err)
	resp, err := http.DefaultClient.Do(req)
	check(t, err)
	defer resp.Body.Close()
	content, err := io.ReadAll(resp.Body)
	check(t, err)
	return resp.StatusCode, string(content)
}

// seriesOf reads Payhook's own series from a page of metrics.
func seriesOf(t testing.TB, page string) map[string]float64 {
	t.Helper()
	series := map[string]float64{}
	for line := range strings.Lines(page) {
		if name, text, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(name, "payhook_") {
			value, err := strconv.ParseFloat(text, 64)
			check(t, err)
			series[name] = value
		}
	}
	return series
}

func scrape(t *testing.T, g *gatewaytest.Gateway) map[string]float64 {
	t.Helper()
	_, page := get(t, g.URL+"/metrics")
	return seriesOf(t, page)
}

// readNow reads a store's gauges past any cache.
func readNow(t testing.TB, st *store.Store) map[string]float64 {
	t.Helper()
	page := httptest.NewRecorder()
	monitor.NewMetrics(st, slog.New(slog.DiscardHandler)).ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	return seriesOf(t, page.Body.String())
}

func wantSeries(t testing.TB, got, want map[string]float64) {
	t.Helper()
	for name, value := range want {
		if have, ok := got["payhook_"+name]; !ok || have != value {
			t.Errorf("%s is %v (present: %t), want %v", name, have, ok, value)
		}
	}
}

func TestMetricsFollowTrafficWithAFixedSetOfSeries(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	before := scrape(t, s.Gateway)
	s.source.Endpoint("retrying", "https://unresolved.example.com/hook", func(c *api.EndpointChange) {
		c.RetrySchedule = api.Set([]api.Duration{api.Duration(24 * time.Hour)})
	})
	s.answer(http.StatusOK)
	event := s.source.Fail(s.receiver, 1)[0]
	_, err := s.source.Post(t.Context(), event.WebhookID, event.Body)
	check(t, err)
	s.answer(http.StatusGone)
	_, _ = s.Sender(platform.Bank, "shop", platform.Bank.NewKey().Text()).TrySend(t.Context(), "")
	_, _ = s.Sender(platform.Bank, "nobody", platform.Bank.NewKey().Text()).TrySend(t.Context(), "")
	lonely := s.Source(platform.Bitsby, "lonely")
	lonely.Send()
	_, err = s.Client.UpdateSource(t.Context(), lonely.ID, api.SourceChange{ExpectEventWithin: new(api.Duration(time.Hour))})
	check(t, err)
	s.Advance(2 * time.Hour)

	var after map[string]float64
	gatewaytest.Eventually(t, "a fresh reading", func() bool {
		after = scrape(t, s.Gateway)
		return after["payhook_sources_silent"] == 1
	})
	wantSeries(t, after, map[string]float64{
		`ingest_requests_total{outcome="accepted",platform="bank"}`:   3,
		`ingest_requests_total{outcome="accepted",platform="bitsby"}`: 1,
		`ingest_requests_total{outcome="duplicate",platform="bank"}`:  1,
		`ingest_requests_total{outcome="refused",platform="bank"}`:    1,
		`ingest_requests_total{outcome="not_ready",platform="bank"}`:  1,
		`delivery_attempts_total{platform="bank",result="delivered"}`: 1,
		`delivery_attempts_total{platform="bank",result="error"}`:     5,
		`delivery_attempt_duration_seconds_count{platform="bank"}`:    6,

		`endpoints{state="healthy"}`: 0, `endpoints{state="failing"}`: 1, `endpoints{state="auto_disabled"}`: 1,
		"events_unrouted": 1, "store_writable": 1, "store_readable": 1,
	})
	pending, failed := len(s.Messages("", api.Pending)), len(s.Messages("", api.Failed))
	wantSeries(t, after, map[string]float64{"messages_waiting": float64(pending), "messages_failed": float64(failed)})
	if len(after) != len(before) || pending == 0 || failed == 0 {
		t.Errorf("%d series became %d, with %d pending and %d failed messages", len(before), len(after), pending, failed)
	}
}

func TestOldestDueMessageLeavesOutWhatWaitsOnPurpose(t *testing.T) {
	t.Parallel()
	s := shopOn(t, gatewaytest.New(t, func(c *gateway.Config) { c.ResendPace = 24 * time.Hour }))
	s.source.Fail(s.receiver, 3)
	_, err := s.Client.ResendBatch(t.Context(), s.endpoint.ID, api.BulkResend{})
	check(t, err)
	gatewaytest.Eventually(t, "the first resend", func() bool { return s.Health(s.endpoint.ID).Failed == 1 })
	other := s.Source(platform.Bank, "other")
	other.Endpoint("off", s.receiver.URL, func(c *api.EndpointChange) { c.Enabled = new(false) })
	other.Endpoint("retrying", s.receiver.URL, func(c *api.EndpointChange) {
		c.RetrySchedule = api.Set([]api.Duration{api.Duration(10 * time.Hour)})
	})
	other.Send()
	gatewaytest.Eventually(t, "the first attempt", func() bool { return len(s.receiver.Requests()) == 5 })
	s.Stop()
	st := openStore(t, s.Config)

	age := func(queue string) time.Duration {
		return time.Duration(readNow(t, st)[`payhook_oldest_due_message_age_seconds{queue="`+queue+`"}`]) * time.Second
	}
	s.Advance(5 * time.Hour)
	for _, queue := range []string{"new", "resend", "bulk", "retry"} {
		if got := age(queue); got != 0 {
			t.Errorf("nothing is due, but the age in %s is %s", queue, got)
		}
	}
	s.Advance(20 * time.Hour)
	// The retry's 10 hours have a jitter of 2.
	if retry, bulk := age("retry"), age("bulk"); retry < 13*time.Hour || retry > 18*time.Hour || bulk < time.Hour || bulk > 2*time.Hour {
		t.Errorf("after 25 hours a retry has been due %s and a bulk resend %s, want about 15h and 1h", retry, bulk)
	}
}

func TestLostStoreShowsInsteadOfZeros(t *testing.T) {
	t.Parallel()
	g := gatewaytest.New(t)
	st := g.Store()
	g.Stop()
	got := readNow(t, st)
	wantSeries(t, got, map[string]float64{"store_readable": 0, "store_writable": 0})
	if _, ok := got["payhook_messages_failed"]; ok {
		t.Error("a number was reported that could not be read")
	}
}

func TestIngestListenerHasNoMetrics(t *testing.T) {
	t.Parallel()
	g, err := gateway.Start(t.Context(), gateway.Config{DataDir: t.TempDir(), Listen: "127.0.0.1:0", IngestListen: "127.0.0.1:0"})
	check(t, err)
	defer func() { check(t, g.Close()) }()
	for url, want := range map[string]int{g.URL(): http.StatusOK, g.IngestURL(): http.StatusNotFound} {
		if status, _ := get(t, url+"/metrics"); status != want {
			t.Errorf("%s answered %d, want %d", url, status, want)
		}
	}
}

func TestRulesAndManualNameRealSeries(t *testing.T) {
	t.Parallel()
	series := scrape(t, gatewaytest.New(t))
	rules, err := os.ReadFile("../../../examples/monitoring/alerts.yml")
	check(t, err)
	selectors := regexp.MustCompile(`(payhook_\w+)(?:\{(\w+)!?=("\w+")\})?`).FindAllStringSubmatch(string(rules), -1)
	if len(selectors) == 0 {
		t.Fatal("the rules name no metric")
	}
	for _, m := range selectors {
		found := false
		for s := range series {
			name, labels, _ := strings.Cut(s, "{")
			found = found || name == m[1] && (m[2] == "" || strings.Contains(labels, m[2]+"="+m[3]))
		}
		if !found {
			t.Errorf("a rule selects %s, which the gateway does not have", m[0])
		}
	}

	manual, err := os.ReadFile("../../../docs/monitoring.md")
	check(t, err)
	suffix := regexp.MustCompile(`(_bucket|_sum|_count)?(\{.*)?$`)
	for s := range series {
		if name := suffix.ReplaceAllString(s, ""); !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("the manual does not describe %s", name)
		}
	}
}

func BenchmarkCountingAnEvent(b *testing.B) {
	m := monitor.NewMetrics(gatewaytest.New(b).Store(), slog.New(slog.DiscardHandler))
	b.ReportAllocs()
	for b.Loop() {
		m.ObserveRequest(platform.Bank, ingest.Accepted)
		m.ObserveAttempt(platform.Bank, true, time.Millisecond)
	}
}
