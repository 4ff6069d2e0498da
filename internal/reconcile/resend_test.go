package reconcile_test

import (
	"net/http"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/reconcile"
)

func throttled(resp *http.Response) bool { return resp.StatusCode == http.StatusTooManyRequests }

// sentBy returns how many requests a pass with --resend brings the receiver.
func (s *site) sentBy(code int, args ...string) (int, report) {
	s.t.Helper()
	before := len(s.receiver.Requests())
	r := s.reconcile(code, append(args, "--resend")...)
	s.Settle()
	return len(s.receiver.Requests()) - before, r
}

func TestTwelveThousandFailedMessagesDrainWithinQuota(t *testing.T) {
	const total = 12_000
	s := newSite(t, func(c *gateway.Config) { c.ResendPace = time.Microsecond })
	s.apply(shopSource + endpoint("orders", s.receiver.URL, oneAttempt, "reuse_connections = true"))
	throttles := s.countReplies(throttled)
	s.shop.Fail(s.receiver, total)

	for range 2 {
		sent, r := s.sentBy(2)
		if failed := r.find(reconcile.Open, reconcile.FailedMessages, "shop/orders"); sent != 1 || failed.Count != total {
			t.Fatalf("a receiver that is down was sent %d messages, and %d are reported", sent, failed.Count)
		}
		r.find(reconcile.Open, reconcile.Failing, "shop/orders")
	}

	s.receiver.Answer(http.StatusOK)
	for _, step := range []struct {
		after      time.Duration
		code, sent int
	}{
		{0, 2, 1 + 5000},
		{30 * time.Minute, 2, 0},
		{31 * time.Minute, 2, 1 + 5000},
		{61 * time.Minute, cleanOrOff, total - 2*5001},
		{0, 0, 0},
	} {
		s.Advance(step.after)
		if sent, r := s.sentBy(step.code); sent != step.sent {
			t.Fatalf("%s later a pass sent %d messages, want %d:\n%s", step.after, sent, step.sent, r.Text())
		}
	}

	distinct := map[string]bool{}
	for _, request := range s.receiver.Accepted() {
		distinct[request.WebhookID()] = true
	}
	if len(distinct) != total || throttles.Load() != 0 {
		t.Errorf("%d messages arrived, and %d requests were answered 429", len(distinct), throttles.Load())
	}
}

func TestWatchGoesOnAsQuotaReturns(t *testing.T) {
	s := newSite(t)
	s.apply(shopSource + endpoint("orders", s.receiver.URL, oneAttempt))
	id, throttles := s.endpoint("shop/orders").ID, s.countReplies(throttled)
	s.shop.Fail(s.receiver, 20)
	for range api.BulkResendsPerHour {
		_, err := s.Client.ResendBatch(t.Context(), id, api.BulkResend{})
		must(t, err)
		s.Settle()
	}
	s.receiver.Answer(http.StatusOK)

	watch := s.start("--resend", "--watch", "1s")
	watch.await("The hour's bulk resends are spent until")
	s.Advance(61 * time.Minute)
	watch.await("nothing to put right")
	s.Settle()
	watch.stop()
	if got := len(s.receiver.Accepted()); got != 20 || throttles.Load() != 0 {
		t.Errorf("%d messages arrived, and %d requests were answered 429", got, throttles.Load())
	}
}

func TestWaitingMessagesAreTriedForFreeAndThenMadeDue(t *testing.T) {
	s := newSite(t)
	s.apply(shopSource + endpoint("orders", s.receiver.URL, `retry_schedule = ["5h"]`))
	id := s.endpoint("shop/orders").ID
	s.shop.Fail(s.receiver, 3)

	// Had the trial taken the schedule's only step, its message would now be failed.
	if sent, _ := s.sentBy(2); sent != 1 || s.Health(id).Pending != 3 {
		t.Fatalf("%d were sent, and the health is %+v", sent, s.Health(id))
	}
	s.receiver.Answer(http.StatusOK)
	_, r := s.sentBy(0)
	wantText(t, r.find(reconcile.Done, reconcile.Resend, "shop/orders").Summary, "made 2 waiting messages due")
	if got := len(s.receiver.Accepted()); got != 3 {
		t.Errorf("%d messages arrived, want 3", got)
	}
}

func TestPoisonMessageDoesNotBlockTheOthers(t *testing.T) {
	s := newSite(t)
	s.apply(shopSource + endpoint("orders", s.receiver.URL, oneAttempt))
	id := s.endpoint("shop/orders").ID
	poison := s.shop.Fail(s.receiver, 1)[0].WebhookID
	s.shop.Fail(s.receiver, 5)
	s.receiver.Handle(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("webhook-id") == poison {
			w.WriteHeader(http.StatusBadRequest)
		}
	})

	// The poison alone; another, and then a batch of the rest; the poison alone again.
	for pass, want := range []int{1, 6, 1} {
		if sent, r := s.sentBy(2); sent != want {
			t.Fatalf("pass %d sent %d messages, want %d:\n%s", pass+1, sent, want, r.Text())
		}
	}
	if health := s.Health(id); health.Failed != 1 || health.Quota.BulkRemaining != api.BulkResendsPerHour-1 {
		t.Errorf("want the poison left and one batch used, got %+v", health)
	}
}

func TestTrialsLeaveSingleResendsForPeople(t *testing.T) {
	s := newSite(t)
	s.apply(shopSource + endpoint("orders", s.receiver.URL, oneAttempt))
	s.shop.Fail(s.receiver, 1)
	message := s.Messages(s.endpoint("shop/orders").ID, api.Failed)[0]
	for range api.SingleResendsPerHour - 10 {
		queued, err := s.Client.ResendMessage(t.Context(), message.ID, api.SingleResend{})
		must(t, err)
		_, err = s.Client.AwaitAttempt(t.Context(), queued)
		must(t, err)
	}

	sent, r := s.sentBy(2)
	wantText(t, r.find(reconcile.Note, reconcile.Resend, "shop/orders").Summary, "left for people")
	if sent != 0 {
		t.Errorf("%d messages were sent", sent)
	}
}

func TestNothingIsAddedWhileABatchIsFailing(t *testing.T) {
	s := newSite(t, func(c *gateway.Config) { c.ResendPace = time.Hour })
	s.apply(shopSource + endpoint("orders", s.receiver.URL, oneAttempt))
	id := s.endpoint("shop/orders").ID
	s.shop.Fail(s.receiver, 3)
	_, err := s.Client.ResendBatch(t.Context(), id, api.BulkResend{})
	must(t, err)
	gatewaytest.Eventually(t, "the batch's first failure", func() bool { return s.Health(id).Failed == 1 })
	writes := s.writes()

	r := s.reconcile(2, "--resend")
	if batch := r.find(reconcile.Open, reconcile.Resend, "shop/orders"); batch.Count != 2 || s.writes() != writes {
		t.Errorf("want the batch noted and nothing queued:\n%s", r.Text())
	}
}

func TestNothingIsResentToAURLThatDrifted(t *testing.T) {
	s := newSite(t)
	s.apply(shopSource + endpoint("orders", s.receiver.URL, oneAttempt))
	s.shop.Fail(s.receiver, 3)
	s.receiver.Answer(http.StatusOK)
	other := s.Receiver()
	s.tamper("shop/orders", api.EndpointChange{URL: &other.URL})

	_, r := s.sentBy(2)
	wantText(t, r.find(reconcile.Note, reconcile.Resend, "shop/orders").Summary, "URL differs")
	if sent, _ := s.sentBy(0, "--apply"); sent != 3 || len(other.Requests()) != 0 {
		t.Errorf("the configured URL got %d messages, and the other %d", sent, len(other.Requests()))
	}
}

func TestApplyDoesNotRunTheResendResource(t *testing.T) {
	s := newSite(t)
	s.apply(shopSource + endpoint("orders", s.receiver.URL, oneAttempt) + `
resource "payhook_resend" "orders" { endpoint_id = payhook_bank_endpoint.orders.id }`)
	s.shop.Fail(s.receiver, 2)
	s.receiver.Answer(http.StatusOK)
	s.tamper("shop/orders", api.EndpointChange{MaxInFlight: new(1)})

	r := s.reconcile(2, "--apply")
	s.Settle()
	r.find(reconcile.Done, reconcile.Drift, "shop/orders")
	r.find(reconcile.Note, reconcile.Unapplied, "payhook_resend.orders")
	if got := len(s.receiver.Accepted()); got != 0 {
		t.Errorf("%d messages were resent", got)
	}

	s.tf.Setenv("PAYHOOK_TOKEN", s.NewToken("nightly", api.ScopeRead))
	wantText(t, s.run(1, "--resend").Stderr, "needs a token with the operate scope")
	s.tf.Setenv("PAYHOOK_TOKEN", s.NewToken("on-call", api.ScopeOperate))
	if sent, _ := s.sentBy(0); sent != 2 {
		t.Errorf("%d messages were resent, want 2", sent)
	}
}
