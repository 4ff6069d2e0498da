package gateway_test

import (
	"net/http"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
)

func TestGoneDisablesABankEndpointOnly(t *testing.T) {
	onEach(t, func(t *testing.T, p *platform.Platform) {
		s := newShop(t, p)
		s.receiver.Answer(http.StatusGone)
		equal(t, "status", s.deliver().Status, api.Pending)
		e := s.current()
		equal(t, "disabled", !e.Enabled && e.AutoDisabled, p == platform.Bank)
		if p == platform.Bank {
			holds(t, "reason", e.DisabledReason, "410 Gone")
			equal(t, "after a person says off", s.change(enabled(false)).AutoDisabled, false)
		}
	})
}

func TestOnlyAnUnbrokenRunOfFailuresDisables(t *testing.T) {
	onEach(t, func(t *testing.T, p *platform.Platform) {
		s := newShop(t, p, oneAttempt)
		failAfter := func(d time.Duration) bool {
			s.Advance(d)
			s.source.Fail(s.receiver, 1)
			return s.current().Enabled
		}
		failAfter(0)
		equal(t, "enabled after 119 hours", failAfter(119*time.Hour), true)
		s.receiver.Answer(http.StatusOK)
		s.deliver()
		equal(t, "enabled after a success between", failAfter(2*time.Hour), true)
		s.Restart()
		equal(t, "enabled after 121 hours", failAfter(121*time.Hour), false)
		holds(t, "reason", s.current().DisabledReason, "500 Internal Server Error")
		entry := must(s.Client.ListAudit(t.Context(), api.AuditQuery{TargetID: s.endpoint.ID})).Items[0]
		equal(t, "audit", entry.Actor+" "+entry.Action, "gateway endpoint.disable")

		equal(t, "reason once enabled", s.change(enabled(true)).DisabledReason, "")
		equal(t, "enabled after one more failure", failAfter(time.Minute), true)
	})
}

func TestMessagesWaitWhileDisabledAndAreReleasedAtOnce(t *testing.T) {
	onEach(t, func(t *testing.T, p *platform.Platform) {
		s := newShop(t, p, schedule(400*day))
		s.source.Fail(s.receiver, 2)
		s.change(enabled(false))
		s.receiver.Answer(http.StatusOK)
		s.source.SendMany(3)
		s.after(200 * day)
		equal(t, "requests", s.requests(), 2)
		equal(t, "pending", s.Health(s.endpoint.ID).Pending, 5)
		refused(t, errOf(s.Client.RetryNow(t.Context(), s.endpoint.ID)), api.ErrEndpointDisabled, "switched off by admin")
		s.change(enabled(true))
		s.Settle()
		equal(t, "delivered", len(s.receiver.Accepted()), 5)
	})
}

func TestWaitingMessagesFollowANewURLAtOnce(t *testing.T) {
	s := newShop(t, platform.Bitsby)
	s.source.Fail(s.receiver, 3)
	moved := s.Receiver()
	s.change(func(c *api.EndpointChange) { c.Name = new("renamed") })
	s.Settle()
	equal(t, "requests after an unrelated change", s.requests(), 3)
	s.change(movedTo(moved.URL + "?shop=1"))
	s.Settle()
	equal(t, "delivered there", len(moved.Accepted()), 3)
	equal(t, "path", moved.Requests()[0].Path, "/hook?shop=1")
}

func TestRetryNowBringsTheNextAttemptForward(t *testing.T) {
	s := newShop(t, platform.Bitsby)
	s.source.Fail(s.receiver, 3)
	equal(t, "made due", must(s.Client.RetryNow(t.Context(), s.endpoint.ID)), 3)
	s.Settle()
	equal(t, "requests", s.requests(), 6)
	between(t, "the next wait", wait(s.latest()), 15*time.Minute-rounding, 15*time.Minute+rounding)
}

func TestTheErrorRateCoversADay(t *testing.T) {
	s := newShop(t, platform.Bank, oneAttempt)
	s.source.Fail(s.receiver, 1)
	equal(t, "last error", s.Health(s.endpoint.ID).LastError, "500 Internal Server Error")
	s.after(12 * time.Hour)
	s.receiver.Answer(http.StatusOK)
	s.source.SendMany(3)
	s.Settle()
	equal(t, "rate", s.Health(s.endpoint.ID).ErrorRate, 0.25)
	s.after(13 * time.Hour)
	health := s.Health(s.endpoint.ID)
	equal(t, "attempts and errors later", [2]int{health.Attempts, health.Errors}, [2]int{3, 0})
	equal(t, "the run of failures is over", health.FailingSince.IsZero(), true)
}

func TestDeletingAnEndpointNeverLosesAMessageSilently(t *testing.T) {
	s := newShop(t, platform.Bank, schedule(day))
	s.deliver()
	s.after(time.Minute)
	s.source.Fail(s.receiver, 2)
	holds(t, "the warning", s.Health(s.endpoint.ID).DeleteRefusal, "2 undelivered messages")
	refused(t, s.Client.DeleteEndpoint(t.Context(), s.endpoint.ID, false), api.ErrNeedsForce, "force_destroy")

	s.change(func(c *api.EndpointChange) { c.ForceDestroy = new(true) })
	equal(t, "delete", s.Client.DeleteEndpoint(t.Context(), s.endpoint.ID, false), nil)
	s.source.Send()
	s.after(2 * day)
	equal(t, "requests", s.requests(), 3)
	equal(t, "cancelled, in the log", len(s.Messages(s.endpoint.ID, api.Cancelled)), 2)
	equal(t, "reported", s.sourceHealth().Unrouted, 3)

	s.receiver.Answer(http.StatusOK)
	again := s.source.Endpoint("orders", s.receiver.URL)
	equal(t, "missed", again.Missed.Events, 3)
	equal(t, "replayed", s.replay(again.ID, again.Missed.Since), 3)
}

func TestDeletingASourceWaitsForAQuietWeek(t *testing.T) {
	s := newShop(t, platform.Bank, oneAttempt)
	remove := func() error { return s.Client.DeleteSource(t.Context(), s.source.ID, false) }
	s.source.Fail(s.receiver, 1)
	s.after(6 * day)
	refused(t, remove(), api.ErrNeedsForce, "last 7 days")
	s.after(2 * day)
	refused(t, remove(), api.ErrNeedsForce, "1 undelivered message")
	equal(t, "dismissed", must(s.Client.DismissMessage(t.Context(), s.latest().ID)).Status, api.Cancelled)
	equal(t, "delete", remove(), nil)
	refused(t, errOf(s.Client.Endpoint(t.Context(), s.endpoint.ID)), api.ErrNotFound, "")
	equal(t, "ingest", s.post("1", "{}"), http.StatusServiceUnavailable)
}

func TestADeletedSourcesEventsAreReportedAndComeBackWithIt(t *testing.T) {
	s := newShop(t, platform.Bank)
	s.source.Fail(s.receiver, 2)
	equal(t, "delete", s.Client.DeleteSource(t.Context(), s.source.ID, true), nil)
	equal(t, "listed", len(must(s.Client.ListSources(t.Context(), api.SourceQuery{})).Items), 0)
	equal(t, "reported", must(s.Client.ListSources(t.Context(), api.SourceQuery{Deleted: true, Health: true})).Items[0].Health.Unrouted, 2)

	again := s.Source(platform.Bank, "shop")
	equal(t, "ingest URL", again.IngestURL, s.source.IngestURL)
	equal(t, "the old secret", s.post("1", "{}"), http.StatusUnauthorized)
	equal(t, "missed", again.Endpoint("orders", s.receiver.URL).Missed.Events, 2)
}

func TestTheProbeSendsNoWebhookAndGuardsANewURL(t *testing.T) {
	s := newShop(t, platform.Bank, func(c *api.EndpointChange) { c.Preflight = new(true) })
	s.receiver.Answer(http.StatusMethodNotAllowed)
	probe := must(s.Client.ProbeEndpoint(t.Context(), s.endpoint.ID))
	equal(t, "ok, with an address", probe.OK && len(probe.Addresses) == 1, true)
	between(t, "the certificate's life", time.Until(probe.CertificateExpiresAt), day, 31*day)
	for _, r := range s.receiver.Requests() {
		equal(t, "method and signature", r.Method+r.Header.Get(platform.HeaderWebhookSignature), http.MethodHead)
	}

	moving := s.Receiver()
	moving.Handle(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/login?session=hush", http.StatusFound)
	})
	equal(t, "redirect", must(s.Client.ProbeURL(t.Context(), api.ProbeRequest{Platform: "bank", URL: moving.URL})).RedirectsTo, "https://"+moving.Host+"/login")
	for url, says := range map[string]string{moving.URL: "302 Found", "https://nowhere.example.com/": "not resolved"} {
		refused(t, errOf(s.Client.UpdateEndpoint(t.Context(), s.endpoint.ID, api.EndpointChange{URL: &url})), api.ErrPreflightFailed, says)
	}
	equal(t, "URL", s.current().URL, s.receiver.URL)
}

func TestTheLogKeepsAttemptsAMonthAndMessagesThree(t *testing.T) {
	s := newShop(t, platform.Bank, oneAttempt)
	delivered := s.deliver()
	s.source.Fail(s.receiver, 1)
	s.after(31 * day)
	m := s.message(delivered.ID)
	equal(t, "attempts shown", len(m.AttemptLog), 0)
	equal(t, "last result", m.LastResult, "200 OK")
	s.after(60 * day)
	refused(t, errOf(s.Client.Message(t.Context(), delivered.ID)), api.ErrNotFound, "")
	equal(t, "the one never received", s.latest().Status, api.Failed)
}
